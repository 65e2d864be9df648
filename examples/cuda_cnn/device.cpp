#include "cuda_cnn/device.hpp"

#include <reins/gpu.hpp>
#include <stdexcept>

namespace cuda_cnn {
namespace {

/// Calls `create(&handle, arguments...)`, and gives the handle to `owner`.
template <class Owner, class Create, class... Arguments>
void make(Owner& owner, const char* call, Create create, Arguments... arguments) {
  typename Owner::pointer handle = nullptr;
  check(create(&handle, arguments...), call);
  owner.reset(handle);
}

}  // namespace

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  throw std::runtime_error{std::string{call} + " failed: " + cudaGetErrorString(status)};
}

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error{std::string{call} + " failed: " + cublasGetStatusString(status)};
}

event::event() {
  make(handle_, "cudaEventCreateWithFlags", cudaEventCreateWithFlags,
       unsigned{cudaEventDisableTiming});
}

void event::record(cudaStream_t stream) {
  check(cudaEventRecord(handle_.get(), stream), "cudaEventRecord");
}

void event::hold_back(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, handle_.get(), 0), "cudaStreamWaitEvent");
}

graph::graph(cudaStream_t stream, const std::function<void()>& record) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  std::exception_ptr failure;
  try {
    record();
  } catch (...) {
    failure = std::current_exception();  // The capture must end before anything can be freed.
  }
  cudaGraph_t made = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &made);
  const owned<cudaGraph_t, cudaGraphDestroy> recorded{made};
  if (failure) std::rethrow_exception(failure);
  check(ended, "cudaStreamEndCapture");
  make(handle_, "cudaGraphInstantiateWithFlags", cudaGraphInstantiateWithFlags, made, 0ULL);
}

void graph::launch(cudaStream_t stream) const {
  check(cudaGraphLaunch(handle_.get(), stream), "cudaGraphLaunch");
}

convolution_shape::convolution_shape(volume input, volume sums) {
  const auto describe = [](auto& tensor, volume shape) {
    make(tensor, "cudnnCreateTensorDescriptor", cudnnCreateTensorDescriptor);
    check(cudnnSetTensor4dDescriptor(tensor.get(), CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, shape.count,
                                     shape.channels, shape.height, shape.width),
          "cudnnSetTensor4dDescriptor");
  };
  describe(x_, input);
  describe(y_, sums);
  make(w_, "cudnnCreateFilterDescriptor", cudnnCreateFilterDescriptor);
  check(cudnnSetFilter4dDescriptor(w_.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, sums.channels,
                                   input.channels, 3, 3),
        "cudnnSetFilter4dDescriptor");
  // Padding, stride and dilation are 1. The default math type allows TF32.
  make(operation_, "cudnnCreateConvolutionDescriptor", cudnnCreateConvolutionDescriptor);
  check(cudnnSetConvolution2dDescriptor(operation_.get(), 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                        CUDNN_DATA_FLOAT),
        "cudnnSetConvolution2dDescriptor");
}

device::device() {
  check(cudaSetDevice(0), "cudaSetDevice");
  cudaDeviceProp facts{};
  check(cudaGetDeviceProperties(&facts, 0), "cudaGetDeviceProperties");
  name_ = std::string{facts.name} + ", compute capability " + std::to_string(facts.major) + '.' +
          std::to_string(facts.minor);
  total_memory_ = facts.totalGlobalMem;
  blas_workspace_bytes_ = std::size_t{facts.major >= 9 ? 32U : 4U} << 20U;

  for (auto* stream : {&compute_, &feed_}) {
    make(*stream, "cudaStreamCreateWithFlags", cudaStreamCreateWithFlags,
         unsigned{cudaStreamNonBlocking});
  }
  make(cudnn_, "cudnnCreate", cudnnCreate);
  check(cudnnSetStream(cudnn(), compute()), "cudnnSetStream");
  make(blas_, "cublasCreate", cublasCreate);
  // Set the stream first, because doing so resets the workspace.
  check(cublasSetStream(blas_.get(), compute()), "cublasSetStream");
  check(cublasSetMathMode(blas_.get(), CUBLAS_TF32_TENSOR_OP_MATH), "cublasSetMathMode");
}

void device::set_blas_workspace(void* memory, std::size_t bytes) {
  check(cublasSetWorkspace(blas_.get(), memory, bytes), "cublasSetWorkspace");
}

// cuBLAS is column-major and sees each matrix transposed, so this computes right' * left'.
void device::multiply(matrix left, matrix right, float* product) {
  const auto operation = [](matrix of) { return of.flipped ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto stride = [](matrix of) { return of.flipped ? of.rows : of.columns; };
  const float one = 1;
  const float none = 0;
  check(cublasSgemm(blas_.get(), operation(right), operation(left), right.columns, left.rows,
                    left.columns, &one, right.data, stride(right), left.data, stride(left), &none,
                    product, right.columns),
        "cublasSgemm");
}

void device::zero(void* memory, std::size_t bytes) const {
  check(cudaMemsetAsync(memory, 0, bytes, compute()), "cudaMemsetAsync");
}

void device::copy(void* to, const void* from, std::size_t bytes) const {
  // Wait first. A copy to pageable memory would wait inside the driver, outside the wait policy.
  reins::wait_for_stream(compute());
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, compute()), "cudaMemcpyAsync");
  reins::wait_for_stream(compute());
}

}  // namespace cuda_cnn
