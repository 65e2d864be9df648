// An arena as an allocator, for the standard containers and for Thrust.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "../detail/arena/addresses.hpp"
#include "../detail/driver/cuda_abi.hpp"
#include "options.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

template <class T>
using plain_pointer = T*;

}  // namespace detail

/// With the default `Pointer` it serves host containers, and the temporaries of
/// `thrust::cuda::par(allocator)`. For a thrust::device_vector, `Pointer` is thrust::device_ptr.
/// The arena must outlive the allocator and its containers.
template <class T, class Arena, template <class> class Pointer = detail::plain_pointer>
class arena_allocator {
 public:
  using value_type = T;
  using pointer = Pointer<T>;
  using const_pointer = Pointer<const T>;
  using reference = decltype(*std::declval<pointer>());
  using const_reference = decltype(*std::declval<const_pointer>());
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  template <class Other>
  struct rebind {
    using other = arena_allocator<Other, Arena, Pointer>;
  };

  explicit arena_allocator(Arena& arena) noexcept : arena_(&arena) {}

  /// Allocates for work on `stream`.
  arena_allocator(Arena& arena, CUstream_st* stream) noexcept : arena_(&arena), stream_(stream) {
    static_assert(!Arena::on_host, "reins: only a GPU's memory is allocated on a stream");
  }

  template <class Other>
  arena_allocator(const arena_allocator<Other, Arena, Pointer>& other) noexcept
      : arena_(other.arena_), stream_(other.stream_) {}

  [[nodiscard]] pointer allocate(std::size_t count) const {
    const std::size_t bytes = detail::array_bytes<T>(count);
    if constexpr (Arena::on_host) {
      return pointer(static_cast<T*>(arena_->allocate(bytes, alignment{alignof(T)})));
    } else {
      return pointer(static_cast<T*>(arena_->allocate(bytes, alignment{alignof(T)}, stream_)));
    }
  }

  void deallocate(pointer block, std::size_t) const noexcept {
    if constexpr (std::is_pointer_v<pointer>) {
      arena_->deallocate(static_cast<void*>(block));
    } else {
      arena_->deallocate(static_cast<void*>(block.get()));
    }
  }

  /// Allocators of the same arena are equal, whatever their streams.
  template <class Other>
  bool operator==(const arena_allocator<Other, Arena, Pointer>& other) const noexcept {
    return arena_ == other.arena_;
  }

  template <class Other>
  bool operator!=(const arena_allocator<Other, Arena, Pointer>& other) const noexcept {
    return arena_ != other.arena_;
  }

 private:
  template <class, class, template <class> class>
  friend class arena_allocator;

  Arena* arena_;
  CUstream_st* stream_ = nullptr;
};

REINS_NAMESPACE_END
