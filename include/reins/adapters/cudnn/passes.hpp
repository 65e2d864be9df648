// The types that describe a convolution, its three passes and their algorithms.
#pragma once

#include <cudnn.h>

#include <cmath>
#include <cstddef>
#include <string>

#include "../../core/size.hpp"

REINS_NAMESPACE_BEGIN
namespace cudnn {

enum class pass {
  forward,          ///< Writes y from x and w.
  backward_data,    ///< Writes x's gradient from w and y's gradient.
  backward_filter,  ///< Writes w's gradient from x and y's gradient.
};

/// The descriptors of y = x * w, which the caller owns. A gradient has its tensor's descriptor.
struct convolution {
  cudnnTensorDescriptor_t x = nullptr;
  cudnnFilterDescriptor_t w = nullptr;
  cudnnConvolutionDescriptor_t operation = nullptr;
  cudnnTensorDescriptor_t y = nullptr;
};

/// Pointers to device memory. Where a pass reads or writes a tensor's gradient, give the gradient
/// in place of that tensor.
struct operands {
  void* x = nullptr;
  void* w = nullptr;
  void* y = nullptr;
};

/// An algorithm for one pass, from convolver::choose(). The descriptors must outlive it.
struct algorithm {
  cudnn::pass pass = cudnn::pass::forward;
  cudnn::convolution convolution{};
  int id = 0;  ///< A cudnnConvolutionFwdAlgo_t, or the matching enum of a backward pass.
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  std::size_t workspace = 0;  ///< The bytes that it needs.
  float milliseconds = 0;     ///< As cuDNN timed it, or 0 if it was not timed.
  bool deterministic = false;
  /// The workspace that trying every algorithm would have needed, or 0 if all were tried.
  std::size_t wanted_workspace = 0;

  /// "forward: algorithm 1, 4 MiB of workspace, 120 us"
  [[nodiscard]] std::string text() const {
    constexpr const char* names[] = {"forward", "backward data", "backward filter"};
    std::string text = std::string(names[static_cast<std::size_t>(pass)]) + ": algorithm " +
                       std::to_string(id) + ", " + size_text(workspace) + " of workspace";
    if (milliseconds > 0) text += ", " + std::to_string(std::lround(milliseconds * 1000)) + " us";
    if (wanted_workspace > 0) text += "; no room to try one with " + size_text(wanted_workspace);
    return text;
  }
};

}  // namespace cudnn
REINS_NAMESPACE_END
