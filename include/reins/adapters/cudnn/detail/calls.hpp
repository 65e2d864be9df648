// Lists, times and runs a pass's algorithms. cuDNN has separate calls and types for each pass.
#pragma once

#include <cudnn.h>

#include <algorithm>
#include <cstddef>
#include <vector>

#include "../passes.hpp"
#include "../status.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Sets a descriptor's math type for a scope. An algorithm is an id together with a math type, and
/// the three passes share one descriptor but may need different math types.
class cudnn_math_scope {
 public:
  cudnn_math_scope(cudnnConvolutionDescriptor_t operation, cudnnMathType_t math)
      : operation_(operation), before_(of(operation)) {
    cudnn::check(cudnnSetConvolutionMathType(operation, math), "cudnnSetConvolutionMathType");
  }

  cudnn_math_scope(const cudnn_math_scope&) = delete;
  cudnn_math_scope& operator=(const cudnn_math_scope&) = delete;
  // The call cannot fail, since the descriptor had this value before.
  ~cudnn_math_scope() { cudnnSetConvolutionMathType(operation_, before_); }

  [[nodiscard]] static cudnnMathType_t of(cudnnConvolutionDescriptor_t operation) {
    cudnnMathType_t math = CUDNN_DEFAULT_MATH;
    cudnn::check(cudnnGetConvolutionMathType(operation, &math), "cudnnGetConvolutionMathType");
    return math;
  }

 private:
  cudnnConvolutionDescriptor_t operation_;
  cudnnMathType_t before_;
};

/// Fills in `algo.workspace`. An error means that the algorithm cannot run this convolution.
inline cudnnStatus_t query_workspace(cudnnHandle_t handle, cudnn::algorithm& algo) {
  auto [x, w, operation, y] = algo.convolution;
  const cudnn_math_scope math(operation, algo.math);
  if (algo.pass == cudnn::pass::forward) {
    return cudnnGetConvolutionForwardWorkspaceSize(handle, x, w, operation, y,
                                                   static_cast<cudnnConvolutionFwdAlgo_t>(algo.id),
                                                   &algo.workspace);
  }
  if (algo.pass == cudnn::pass::backward_data) {
    return cudnnGetConvolutionBackwardDataWorkspaceSize(
        handle, w, y, operation, x, static_cast<cudnnConvolutionBwdDataAlgo_t>(algo.id),
        &algo.workspace);
  }
  return cudnnGetConvolutionBackwardFilterWorkspaceSize(
      handle, x, y, operation, w, static_cast<cudnnConvolutionBwdFilterAlgo_t>(algo.id),
      &algo.workspace);
}

inline int algorithm_count(cudnn::pass pass) {
  constexpr int counts[] = {CUDNN_CONVOLUTION_FWD_ALGO_COUNT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT,
                            CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT};
  return counts[static_cast<std::size_t>(pass)];
}

/// The algorithms that can run the pass, untimed, with the least workspace first. Throws
/// cudnn::error if there is none.
inline std::vector<cudnn::algorithm> supported_algorithms(cudnnHandle_t handle, cudnn::pass pass,
                                                          const cudnn::convolution& shape) {
  std::vector<cudnn::algorithm> found;
  cudnnStatus_t first_refusal = CUDNN_STATUS_SUCCESS;
  for (int id = 0; id < algorithm_count(pass); ++id) {
    cudnn::algorithm algo{pass, shape, id, cudnn_math_scope::of(shape.operation)};
    const cudnnStatus_t status = query_workspace(handle, algo);
    if (status == CUDNN_STATUS_SUCCESS) found.push_back(algo);
    if (first_refusal == CUDNN_STATUS_SUCCESS) first_refusal = status;
  }
  if (found.empty()) cudnn::check(first_refusal, "finding an algorithm for a convolution");
  std::sort(found.begin(), found.end(), [](const auto& a, const auto& b) {
    return a.workspace != b.workspace ? a.workspace < b.workspace : a.id < b.id;
  });
  return found;
}

/// Calls `find`, which wraps the cudnnFind* function named `call`, and converts its results.
template <class Result, class Find>
std::vector<cudnn::algorithm> collect_timings(cudnn::pass pass, const cudnn::convolution& shape,
                                              const char* call, Find find) {
  // An algorithm may be listed twice: with and without tensor cores.
  const int most = 2 * algorithm_count(pass);
  std::vector<Result> results(static_cast<std::size_t>(most));
  const cudnnMathType_t asked = cudnn_math_scope::of(shape.operation);
  int count = 0;
  cudnn::check(find(most, &count, results.data()), call);
  results.resize(static_cast<std::size_t>(count));

  std::vector<cudnn::algorithm> ran;
  for (const Result& each : results) {
    if (each.status != CUDNN_STATUS_SUCCESS) continue;
    // cuDNN may report the default math type, which allows TF32. CUDNN_FMA_MATH forbids TF32, so
    // keep it.
    const cudnnMathType_t math = asked == CUDNN_FMA_MATH ? asked : each.mathType;
    ran.push_back({pass, shape, static_cast<int>(each.algo), math, each.memory, each.time,
                   each.determinism == CUDNN_DETERMINISTIC});
  }
  return ran;
}

/// The algorithms that run within this workspace, the fastest first. It blocks, and overwrites the
/// pass's output.
inline std::vector<cudnn::algorithm> time_algorithms(cudnnHandle_t handle, cudnn::pass pass,
                                                     const cudnn::convolution& shape,
                                                     const cudnn::operands& data, void* workspace,
                                                     std::size_t bytes) {
  const cudnn_math_scope restore(shape.operation, cudnn_math_scope::of(shape.operation));
  if (pass == cudnn::pass::forward) {
    return collect_timings<cudnnConvolutionFwdAlgoPerf_t>(
        pass, shape, "cudnnFindConvolutionForwardAlgorithmEx", [&](auto... results) {
          return cudnnFindConvolutionForwardAlgorithmEx(handle, shape.x, data.x, shape.w, data.w,
                                                        shape.operation, shape.y, data.y,
                                                        results..., workspace, bytes);
        });
  }
  if (pass == cudnn::pass::backward_data) {
    return collect_timings<cudnnConvolutionBwdDataAlgoPerf_t>(
        pass, shape, "cudnnFindConvolutionBackwardDataAlgorithmEx", [&](auto... results) {
          return cudnnFindConvolutionBackwardDataAlgorithmEx(handle, shape.w, data.w, shape.y,
                                                             data.y, shape.operation, shape.x,
                                                             data.x, results..., workspace, bytes);
        });
  }
  return collect_timings<cudnnConvolutionBwdFilterAlgoPerf_t>(
      pass, shape, "cudnnFindConvolutionBackwardFilterAlgorithmEx", [&](auto... results) {
        return cudnnFindConvolutionBackwardFilterAlgorithmEx(handle, shape.x, data.x, shape.y,
                                                             data.y, shape.operation, shape.w,
                                                             data.w, results..., workspace, bytes);
      });
}

/// cuDNN reads alpha and beta as doubles for a tensor of doubles, and as floats for any other.
inline bool holds_doubles(cudnnTensorDescriptor_t tensor) {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  int rank = 0;
  int sizes[CUDNN_DIM_MAX] = {};
  int strides[CUDNN_DIM_MAX] = {};
  cudnn::check(cudnnGetTensorNdDescriptor(tensor, CUDNN_DIM_MAX, &type, &rank, sizes, strides),
               "cudnnGetTensorNdDescriptor");
  return type == CUDNN_DATA_DOUBLE;
}

inline void run_algorithm(cudnnHandle_t handle, const cudnn::algorithm& algo,
                          const cudnn::operands& data, const void* alpha, const void* beta,
                          void* workspace, std::size_t bytes) {
  auto [x, w, operation, y] = algo.convolution;
  const cudnn_math_scope math(operation, algo.math);
  if (algo.pass == cudnn::pass::forward) {
    cudnn::check(cudnnConvolutionForward(handle, alpha, x, data.x, w, data.w, operation,
                                         static_cast<cudnnConvolutionFwdAlgo_t>(algo.id), workspace,
                                         bytes, beta, y, data.y),
                 "cudnnConvolutionForward");
  } else if (algo.pass == cudnn::pass::backward_data) {
    cudnn::check(cudnnConvolutionBackwardData(handle, alpha, w, data.w, y, data.y, operation,
                                              static_cast<cudnnConvolutionBwdDataAlgo_t>(algo.id),
                                              workspace, bytes, beta, x, data.x),
                 "cudnnConvolutionBackwardData");
  } else {
    cudnn::check(
        cudnnConvolutionBackwardFilter(handle, alpha, x, data.x, y, data.y, operation,
                                       static_cast<cudnnConvolutionBwdFilterAlgo_t>(algo.id),
                                       workspace, bytes, beta, w, data.w),
        "cudnnConvolutionBackwardFilter");
  }
}

}  // namespace detail
REINS_NAMESPACE_END
