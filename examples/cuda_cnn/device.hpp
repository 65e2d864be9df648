// Wrappers for the CUDA runtime, cuBLAS and cuDNN calls of this program. Each checks its status.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdio>
#include <functional>
#include <memory>
#include <reins/adapters/cudnn.hpp>
#include <string>
#include <type_traits>

#include "cuda_cnn/shapes.hpp"

namespace cuda_cnn {

void check(cudaError_t status, const char* call);
void check(cublasStatus_t status, const char* call);
using reins::cudnn::check;

template <auto Destroy>
struct destroyer {
  template <class Object>
  void operator()(Object* handle) const noexcept try {
    check(Destroy(handle), "destroying a handle");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
};

template <class Handle, auto Destroy>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, destroyer<Destroy>>;

/// A point in one stream's work, for another stream to wait for.
class event {
 public:
  event();
  void record(cudaStream_t stream);
  /// Makes later work in `stream` wait for the last record(), if any. The host does not wait.
  void hold_back(cudaStream_t stream) const;

 private:
  owned<cudaEvent_t, cudaEventDestroy> handle_;
};

/// A CUDA graph of the work that `record` queues in `stream`.
class graph {
 public:
  graph(cudaStream_t stream, const std::function<void()>& record);
  void launch(cudaStream_t stream) const;

 private:
  owned<cudaGraphExec_t, cudaGraphExecDestroy> handle_;
};

/// cuDNN's descriptors of a 3x3 convolution that keeps the size of its input.
class convolution_shape {
 public:
  convolution_shape(volume input, volume sums);
  [[nodiscard]] reins::cudnn::convolution get() const {
    return {x_.get(), w_.get(), operation_.get(), y_.get()};
  }

 private:
  owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor> x_, y_;
  owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> w_;
  owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> operation_;
};

/// Row-major.
struct matrix {
  const float* data;
  int rows;
  int columns;
  bool flipped = false;

  [[nodiscard]] matrix transposed() const { return {data, columns, rows, !flipped}; }
};

/// The first visible GPU. Its members queue their work in compute().
class device {
 public:
  device();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t total_memory() const { return total_memory_; }
  [[nodiscard]] cudaStream_t compute() const { return compute_.get(); }
  [[nodiscard]] cudaStream_t feed() const { return feed_.get(); }
  [[nodiscard]] cudnnHandle_t cudnn() const { return cudnn_.get(); }

  /// The workspace size that NVIDIA recommends for this GPU. With less, cuBLAS cannot use some
  /// kernels.
  [[nodiscard]] std::size_t blas_workspace_bytes() const { return blas_workspace_bytes_; }
  void set_blas_workspace(void* memory, std::size_t bytes);
  void multiply(matrix left, matrix right, float* product);
  void zero(void* memory, std::size_t bytes) const;
  /// Copies between any host or device memory. Waits for compute() before and after.
  void copy(void* to, const void* from, std::size_t bytes) const;

 private:
  std::string name_;
  std::size_t total_memory_ = 0;
  std::size_t blas_workspace_bytes_ = 0;
  owned<cudaStream_t, cudaStreamDestroy> compute_, feed_;
  owned<cudnnHandle_t, cudnnDestroy> cudnn_;
  owned<cublasHandle_t, cublasDestroy> blas_;
};

}  // namespace cuda_cnn
