// Page-locked host memory, which allows asynchronous copies to and from GPUs, as an arena's back
// end.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "../detail/arena/backends/pinned.hpp"
#include "../gpu/index.hpp"
#include "host_memory.hpp"

REINS_NAMESPACE_BEGIN

/// Making an arena on it starts CUDA, and keeps the primary context of `gpu` (by default GPU 0)
/// alive. Every GPU can use the memory. The total is the same as host_memory's.
class pinned_memory {
 public:
  pinned_memory() = default;
  explicit pinned_memory(cuda_index gpu) : gpu_(gpu) {}

  template <class Integer, class = std::enable_if_t<detail::is_integer<Integer>>>
  explicit pinned_memory(Integer gpu) : gpu_(gpu) {}

  [[nodiscard]] cuda_index gpu() const { return gpu_; }

 private:
  cuda_index gpu_{0};
};

template <>
struct detail::backend_traits<pinned_memory> {
  static constexpr bool on_host = true;
  static constexpr bool stream_ordered = true;
  static constexpr std::size_t least_alignment = 256;

  static std::unique_ptr<memory_backend> open(pinned_memory memory) {
    return std::make_unique<pinned_backend>(memory.gpu());
  }
};

REINS_NAMESPACE_END
