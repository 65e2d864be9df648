// The arenas that contract_test.cpp runs its cases on.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>

#include "support/any_arena.hpp"
#include "support/catch.hpp"
#include "support/sizes.hpp"

namespace support {

/// One kind of arena, and how a test observes it. As it is, it serves memory that the host can
/// read.
struct subject {
  static constexpr std::size_t limit = 16 * mib;

  const char* name;
  backend kind;
  bool in_chunks;
  growth grows = growth::on_demand;

  subject(const char* label, backend memory, bool chunked)
      : name(label), kind(memory), in_chunks(chunked) {}
  virtual ~subject() = default;

  [[nodiscard]] bool fixed() const { return grows == growth::preallocate; }
  [[nodiscard]] arena_ptr make() const { return make_arena(kind, limit, grows); }

  /// The bytes that the back end has handed out, or the arena's own figure if it does not count.
  [[nodiscard]] virtual std::size_t held(const any_arena& arena) const {
    return kind == backend::own ? own_backend_bytes() : arena.stats().reserved;
  }

  [[nodiscard]] virtual std::size_t most_held(const any_arena& arena) const {
    return arena.stats().peak_reserved;
  }

  virtual void write(void* block, std::size_t bytes, unsigned char value) const {
    std::memset(block, value, bytes);
  }

  [[nodiscard]] virtual bool holds(const void* block, std::size_t bytes,
                                   unsigned char value) const {
    const auto* const seen = static_cast<const unsigned char*>(block);
    return seen[0] == value && std::memcmp(seen, seen + 1, bytes - 1) == 0;
  }
};

using contract_case = std::function<void(const subject&)>;

inline void with_each_growth(subject&& each, const contract_case& body) {
  for (const growth grows : {growth::on_demand, growth::preallocate}) {
    each.grows = grows;
    INFO(each.name << (each.fixed() ? ", preallocate" : ", on_demand"));
    body(each);
  }
}

/// Runs `body` on each back end that needs no GPU.
inline void on_host_arenas(const contract_case& body) {
  with_each_growth({"host", backend::host, false}, body);
  with_each_growth({"host, single_thread", backend::host_for_one_thread, false}, body);
  with_each_growth({"a user's back end", backend::own, true}, body);
  CHECK(own_backend_bytes() == 0);
}

/// The unit tests define this as on_host_arenas. gpu/memory/gpu_subjects.cpp adds the GPU's.
void on_every_arena(const contract_case& body);

}  // namespace support
