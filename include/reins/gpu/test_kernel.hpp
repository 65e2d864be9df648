// Runs a tiny kernel through the driver, and checks what it computed.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "../detail/driver/kernel_test.hpp"
#include "error.hpp"
#include "index.hpp"

REINS_NAMESPACE_BEGIN

struct kernel_result {
  bool passed = false;
  std::string problem{};  ///< Why it did not pass.
  int error = 0;          ///< The driver's CUresult, if a call failed.

  [[nodiscard]] std::string text() const { return passed ? "passed" : "failed: " + problem; }
};

/// Starts CUDA and runs a tiny kernel in the GPU's primary context. The context is freed afterwards
/// unless something else holds it. A missing or failing driver is reported in the result. Throws
/// invalid_request if CUDA does not show `gpu`.
///
/// `timeout` bounds the kernel alone. Starting CUDA can hang, and loading and freeing the kernel
/// may wait for the process's other work on that GPU.
[[nodiscard]] inline kernel_result run_test_kernel(
    cuda_index gpu, std::chrono::duration<double> timeout = std::chrono::seconds(10)) {
  try {
    const std::string problem = detail::kernel_test(gpu).run(timeout);
    return {problem.empty(), problem};
  } catch (const gpu_error& error) {
    constexpr std::string_view prefix = "reins: ";
    return {false, error.what() + prefix.size(), error.code()};
  }
}

REINS_NAMESPACE_END
