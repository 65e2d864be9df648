// An arena as a std::pmr resource.
#pragma once

#include <cstddef>

#include "options.hpp"

// libc++ has <memory_resource> only from version 16.
#if __has_include(<memory_resource>)
#include <memory_resource>

REINS_NAMESPACE_BEGIN

/// Lets std::pmr containers allocate from a host or pinned arena, which must outlive the resource.
template <class Arena>
class arena_resource final : public std::pmr::memory_resource {
  static_assert(
      Arena::on_host,
      "reins: std::pmr's containers write to their memory from the host. For a GPU's, use "
      "reins::buffer or reins::arena_allocator.");

 public:
  explicit arena_resource(Arena& arena) noexcept : arena_(&arena) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t aligned) override {
    return arena_->allocate(bytes, alignment{aligned});
  }

  void do_deallocate(void* block, std::size_t bytes, std::size_t) override {
    arena_->deallocate(block, bytes);
  }

  /// Compares the resources and not their arenas, which would need run-time type information.
  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    return this == &other;
  }

  Arena* arena_;
};

REINS_NAMESPACE_END

#endif
