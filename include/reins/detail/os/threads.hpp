// The threads of this process, and the CPU time that they have used.
#pragma once

#include "linux/threads.hpp"
#include "platform.hpp"
#include "posix/clocks.hpp"
#include "windows/threads.hpp"

#if REINS_OS_OTHER

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

REINS_NAMESPACE_BEGIN
namespace detail {

inline int this_thread_id() {
  static std::atomic<int> last{0};
  thread_local const int id = ++last;
  return id;
}

inline std::uintptr_t this_thread_stamp() { return static_cast<std::uintptr_t>(this_thread_id()); }

inline std::vector<int> thread_ids() { return {}; }
inline std::string thread_name(int /*id*/) { return {}; }

inline constexpr bool thread_clocks_are_exact = false;
inline std::optional<std::chrono::nanoseconds> thread_cpu_time(int /*id*/) { return std::nullopt; }

}  // namespace detail
REINS_NAMESPACE_END

#endif
