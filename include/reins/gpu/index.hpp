// The two numberings of GPUs, which do not convert to each other.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "../core/error.hpp"
#include "../detail/core/count.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

template <class Numbering>
class gpu_index {
 public:
  /// Throws invalid_request if it is negative or does not fit an int.
  template <class Integer, class = std::enable_if_t<is_integer<Integer>>>
  explicit gpu_index(Integer value) : value_(static_cast<int>(value)) {
    if (static_cast<std::uintmax_t>(value) > std::uintmax_t{largest_count}) {
      throw invalid_request("GPUs are numbered from 0, and none is " + std::to_string(value));
    }
  }

  [[nodiscard]] int value() const noexcept { return value_; }

  friend bool operator==(gpu_index a, gpu_index b) noexcept { return a.value_ == b.value_; }
  friend bool operator!=(gpu_index a, gpu_index b) noexcept { return a.value_ != b.value_; }

 private:
  int value_;
};

}  // namespace detail

/// What a program passes to cudaSetDevice: from 0, among the GPUs that its mask shows.
struct cuda_index : detail::gpu_index<cuda_index> {
  using gpu_index::gpu_index;
};

/// What nvidia-smi shows. No mask changes it.
struct nvml_index : detail::gpu_index<nvml_index> {
  using gpu_index::gpu_index;
};

REINS_NAMESPACE_END
