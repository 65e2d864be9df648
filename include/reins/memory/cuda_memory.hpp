// A GPU's memory, as an arena's back end.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "../detail/arena/backends/cuda.hpp"
#include "../gpu/index.hpp"

REINS_NAMESPACE_BEGIN

/// Making an arena on it starts CUDA, and keeps that GPU's primary context alive.
class cuda_memory {
 public:
  explicit cuda_memory(cuda_index gpu) : gpu_(gpu) {}

  template <class Integer, class = std::enable_if_t<detail::is_integer<Integer>>>
  explicit cuda_memory(Integer gpu) : gpu_(gpu) {}

  /// The same GPU, with memory taken in plain cuMemAlloc chunks, as on a device without virtual
  /// memory management. cudaIpcGetMemHandle and cudaDeviceEnablePeerAccess work only with chunks.
  [[nodiscard]] cuda_memory in_chunks() const {
    cuda_memory chosen = *this;
    chosen.in_chunks_ = true;
    return chosen;
  }

  [[nodiscard]] cuda_index gpu() const { return gpu_; }
  [[nodiscard]] bool is_in_chunks() const { return in_chunks_; }

 private:
  cuda_index gpu_;
  bool in_chunks_ = false;
};

template <>
struct detail::backend_traits<cuda_memory> {
  static constexpr bool on_host = false;
  static constexpr bool stream_ordered = true;
  static constexpr std::size_t least_alignment = 256;  ///< The same as cudaMalloc's.

  static std::unique_ptr<memory_backend> open(cuda_memory memory) {
    return std::make_unique<cuda_backend>(memory.gpu(), memory.is_in_chunks());
  }
};

REINS_NAMESPACE_END
