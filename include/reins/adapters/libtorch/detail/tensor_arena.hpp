// The arena of one cpu_memory policy.
#pragma once

#include <cstddef>
#include <utility>
#include <variant>

#include "../../../memory/arena.hpp"
#include "../../../memory/host_memory.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A host arena whose growth policy is chosen at run time. cpu_allocator does the locking.
class tensor_arena {
 public:
  tensor_arena(const memory_limit& limit, bool at_once)
      : limit_(limit), arena_(make(limit, at_once)) {}

  [[nodiscard]] void* allocate(std::size_t bytes) {
    return std::visit([bytes](auto& arena) { return arena.allocate(bytes); }, arena_);
  }

  void deallocate(void* block) {
    std::visit([block](auto& arena) { arena.deallocate(block); }, arena_);
  }

  std::size_t trim(std::size_t keep) {
    return std::visit([keep](auto& arena) { return arena.trim(keep); }, arena_);
  }

  [[nodiscard]] bool owns(const void* block) const {
    return std::visit([block](auto& arena) { return arena.owns(block); }, arena_);
  }

  [[nodiscard]] arena_stats stats() const {
    return std::visit([](auto& arena) { return arena.stats(); }, arena_);
  }

  [[nodiscard]] reins::report report() const {
    return std::visit([](auto& arena) { return arena.report(); }, arena_);
  }

  [[nodiscard]] const memory_limit& limit() const { return limit_; }

  bool retired = false;  ///< Its `limits` has been destroyed, but some of its tensors live on.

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
