// An array in an arena, which frees itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "../core/error.hpp"
#include "../detail/core/count.hpp"
#include "../detail/driver/cuda_abi.hpp"
#include "options.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Throws invalid_request if `count` is negative, or the product overflows.
template <class T, class Integer>
std::size_t array_bytes(Integer count) {
  static_assert(is_integer<Integer>, "reins: a count is an integer, not a fraction, text or bool");
  constexpr auto most = static_cast<std::size_t>((std::numeric_limits<std::ptrdiff_t>::max)());
  if (static_cast<std::uintmax_t>(count) > most / sizeof(T)) {
    throw invalid_request(std::to_string(count) + " elements of " + std::to_string(sizeof(T)) +
                          " B are not a size from 0 to 8 EiB");
  }
  return static_cast<std::size_t>(count) * sizeof(T);
}

}  // namespace detail

/// Its elements are not initialised, and the host may touch them only if the arena is on_host. Its
/// type does not name the arena, which must outlive it.
template <class T>
class buffer {
  static_assert(
      std::is_trivially_copyable_v<T>,
      "reins: a buffer runs no constructor or destructor, so its elements are plain data");

 public:
  buffer() = default;

  template <class Arena, class Integer>
  buffer(Arena& arena, Integer count)
      : buffer(arena.allocate(detail::array_bytes<T>(count), alignment{alignof(T)}), arena, count) {
  }

  /// For work on `stream`, which may still be queued when the buffer ends.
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
    if (data_ != nullptr) free_(arena_, data_);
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
        arena_(&arena),
        free_([](void* owner, void* data) noexcept {
          static_cast<Arena*>(owner)->deallocate(data);
        }) {}

  void swap(buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(arena_, other.arena_);
    std::swap(free_, other.free_);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  void* arena_ = nullptr;
  void (*free_)(void* arena, void* data) noexcept = nullptr;
};

REINS_NAMESPACE_END
