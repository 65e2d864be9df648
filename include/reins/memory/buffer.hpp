// An array in an arena, which frees itself.
#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

#include "../detail/arena/addresses.hpp"
#include "../detail/driver/cuda_abi.hpp"
#include "options.hpp"

REINS_NAMESPACE_BEGIN

/// The elements are not initialised, and the host may access them only if the arena is on_host. The
/// arena must outlive the buffer. Move-only.
template <class T>
class buffer {
  static_assert(
      std::is_trivially_copyable_v<T>,
      "reins: a buffer runs no constructor or destructor, so its elements are plain data");

 public:
  buffer() = default;

  /// Throws out_of_memory, or invalid_request if `count` is negative or too large.
  template <class Arena, class Integer>
  buffer(Arena& arena, Integer count)
      : buffer(arena.allocate(detail::array_bytes<T>(count), alignment{alignof(T)}), arena, count) {
  }

  /// For work on `stream`, which may still be queued when the buffer is destroyed.
  template <class Arena, class Integer>
  buffer(Arena& arena, Integer count, CUstream_st* stream)
      : buffer(arena.allocate(detail::array_bytes<T>(count), alignment{alignof(T)}, stream), arena,
               count) {}

  buffer(buffer&& other) noexcept { swap(other); }

  buffer& operator=(buffer other) noexcept {
    swap(other);
    return *this;
  }

  ~buffer() {
    if (data_ != nullptr) deallocate_(data_);
  }

  [[nodiscard]] T* data() noexcept { return data_; }
  [[nodiscard]] const T* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  [[nodiscard]] T& operator[](std::size_t i) noexcept { return data_[i]; }
  [[nodiscard]] const T& operator[](std::size_t i) const noexcept { return data_[i]; }
  [[nodiscard]] T* begin() noexcept { return data_; }
  [[nodiscard]] T* end() noexcept { return data_ + size_; }
  [[nodiscard]] const T* begin() const noexcept { return data_; }
  [[nodiscard]] const T* end() const noexcept { return data_ + size_; }

 private:
  template <class Arena, class Integer>
  buffer(void* block, Arena& arena, Integer count) noexcept
      : data_(static_cast<T*>(block)),
        size_(static_cast<std::size_t>(count)),
        deallocate_([&arena](void* data) { arena.deallocate(data); }) {}

  void swap(buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    deallocate_.swap(other.deallocate_);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::function<void(void*)> deallocate_;  ///< Keeps the arena's type out of the buffer's.
};

REINS_NAMESPACE_END
