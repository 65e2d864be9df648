// Chooses the device to train on, and shows that the model is really there.
#pragma once

#include <ATen/Context.h>
#include <torch/cuda.h>
#include <torch/types.h>

#include <cstdlib>
#include <iostream>
#include <optional>
#include <reins/adapters/libtorch.hpp>
#include <reins/gpu.hpp>
#include <reins/versions.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/options.hpp"

namespace examples {

/// The compatibility check for these flags: none under --device cpu, and one that requires a GPU
/// only if a flag asks for one.
[[nodiscard]] inline std::optional<reins::require_compatible> gpu_check(
    const common_options& options) {
  if (options.device == "cpu") return std::nullopt;
  const reins::require_compatible check;
  return options.device == "cuda" || options.gpu.wanted ? check : check.or_cpu();
}

/// The rest of the message that starts "LibTorch finds no GPU".
[[nodiscard]] inline std::string why_no_gpu() {
  // Not at::hasCUDA(), which is also false for a CUDA build with no working GPU.
  if (!at::Context::hasCUDART()) {
    return ", because this build of it has no CUDA. Build on one that has";
  }
  const reins::driver_info driver = reins::find_driver();
  if (!driver.usable()) return ": found " + driver.text() + ". Install NVIDIA's driver";
  const char* const mask = std::getenv("CUDA_VISIBLE_DEVICES");
  return " with " + driver.text() + " and CUDA_VISIBLE_DEVICES" +
         (mask != nullptr ? "=\"" + std::string{mask} + '"' : " unset") + ". Run `reins gpus`";
}

/// Starts CUDA, except under --device cpu. Throws if a flag asks for a GPU and there is none.
[[nodiscard]] inline torch::Device choose_device(const common_options& options) {
  if (options.device == "cpu") {
    if (options.gpu.wanted) std::cerr << "--device cpu: the GPUs of --gpus are not used\n";
    return torch::kCPU;
  }
  if (torch::cuda::is_available()) return torch::kCUDA;
  if (options.device == "auto" && !options.gpu.wanted) return torch::kCPU;
  throw std::runtime_error{std::string{options.device == "cuda" ? "--device cuda" : "--gpus"} +
                           ": LibTorch finds no GPU" + why_no_gpu() + ", or use --device cpu."};
}

/// Prints where the driver finds the parameters and, on a GPU, whether that GPU is really in use.
inline void print_places(const std::vector<torch::Tensor>& parameters) {
  std::cout << "model: " << reins::libtorch::describe_places(parameters) << '\n';
  if (parameters.empty() || !parameters.front().is_cuda()) return;
  const reins::cuda_index gpu{parameters.front().get_device()};
  const std::string name = "GPU " + std::to_string(gpu.value());
  std::cout << "holds memory on " << name << ": " << reins::holds_gpu_memory(gpu).text() << '\n'
            << "test kernel on " << name << ": " << reins::run_test_kernel(gpu).text() << '\n';
}

}  // namespace examples
