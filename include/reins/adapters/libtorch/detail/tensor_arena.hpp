// The arena of one cpu_memory policy.
#pragma once

#include <utility>
#include <variant>

#include "../../../memory/arena.hpp"
#include "../../../memory/host_memory.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A host arena whose growth is chosen at run time. It has no lock of its own.
class tensor_arena {
 public:
  tensor_arena(const memory_limit& limit, bool at_once)
      : limit_(limit), arena_(make(limit, at_once)) {}

  /// Returns `work(arena)`.
  template <class Work>
  auto with(Work work) {
    return std::visit(work, arena_);
  }

  [[nodiscard]] bool owns(const void* block) {
    return with([block](auto& arena) { return arena.owns(block); });
  }

  [[nodiscard]] arena_stats stats() {
    return with([](auto& arena) { return arena.stats(); });
  }

  [[nodiscard]] const memory_limit& limit() const { return limit_; }

  bool ended = false;  ///< Its `limits` has ended, and it waits for its last block.

 private:
  using either = std::variant<arena<host_memory, on_demand, single_thread>,
                              arena<host_memory, preallocate, single_thread>>;

  static either make(const memory_limit& limit, bool at_once) {
    if (at_once) return either(std::in_place_index<1>, host_memory{}, limit);
    return either(std::in_place_index<0>, host_memory{}, limit);
  }

  memory_limit limit_;
  either arena_;
};

}  // namespace detail
REINS_NAMESPACE_END
