// What the stand-in driver sees of an arena.
#pragma once

#include <cstddef>
#include <string>

#include "gpu/memory/gpu.hpp"
#include "support/on_stand_in.hpp"

// NOLINTNEXTLINE(bugprone-macro-parentheses): it takes a name
#define REINS_STAND_IN(name) support::control<decltype(stand_in_##name)>("stand_in_" #name)

namespace support {

inline constexpr std::size_t context_bytes = 256 * mib;

/// Beside the context, which must exist.
inline std::size_t held_on(int gpu) { return REINS_STAND_IN(held_bytes)(gpu) - context_bytes; }
inline std::size_t peak_on(int gpu) { return REINS_STAND_IN(peak_bytes)(gpu) - context_bytes; }

inline long live(const char* kind) { return REINS_STAND_IN(live)(kind); }
inline long driver_calls() { return REINS_STAND_IN(driver_calls)(); }

/// The calls so far that block the host until work is done.
inline long host_waits() {
  return calls("cuCtxSynchronize") + calls("cuStreamSynchronize") + calls("cuEventSynchronize");
}

/// The objects that only an arena makes in these tests, as "1 handles; ", or "".
inline std::string arena_objects() {
  std::string text;
  for (const char* kind :
       {"handles", "mappings", "reservations", "allocations", "pinned", "events"}) {
    if (live(kind) != 0) text += std::to_string(live(kind)) + ' ' + kind + "; ";
  }
  return text;
}

/// Runs `body` in a child, where GPU 0's primary context is current.
inline void on_gpu(const std::string& settings, const std::function<void()>& body,
                   driver_folder folder = {}, int line = __builtin_LINE()) {
  const auto entered = [&] {
    enter_gpu(0);
    body();
    CHECK(arena_objects() == "");  // NOLINT(readability-container-size-empty): shows them
    CHECK(REINS_STAND_IN(dead_stream_uses)() == 0);
  };
  on_stand_in(settings, {}, entered, folder, line);
}

inline void on_gpu(const std::function<void()>& body, int line = __builtin_LINE()) {
  on_gpu("count=1", body, {}, line);
}

/// With cuCtxRecordEvent, and on a driver from before it.
inline void on_both_drivers(const std::function<void()>& body, int line = __builtin_LINE()) {
  on_gpu("count=1", body, {}, line);
  on_gpu("count=1", body, old_driver, line);
}

/// With virtual memory management, and without.
inline void on_both_devices(const std::string& settings, const std::function<void()>& body,
                            int line = __builtin_LINE()) {
  on_gpu(settings, body, {}, line);
  on_gpu(settings + ";gpu0.vmm=0", body, {}, line);
}

}  // namespace support
