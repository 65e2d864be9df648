// Chooses the device to train on, and shows that the model is really there.
#pragma once

#include <ATen/Context.h>
#include <torch/cuda.h>
#include <torch/types.h>

#include <cstdlib>
#include <iostream>
#include <optional>
#include <reins/adapters/libtorch.hpp>
#include <reins/reins.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/options.hpp"

namespace examples {

/// Nothing is checked under --device cpu, and a GPU is required only where a flag asks for one.
[[nodiscard]] inline std::optional<reins::require_compatible> gpu_check(
    const common_options& options) {
  if (options.device == "cpu") return std::nullopt;
  const reins::require_compatible check;
  return options.device == "cuda" || options.gpu.wanted ? check : check.or_cpu();
}

/// Completes "LibTorch finds no GPU".
[[nodiscard]] inline std::string why_no_gpu() {
  // at::hasCUDA() would not do: it is false on a CUDA build too, wherever no GPU works.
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

/// Says where the driver finds a model's parameters and, on a GPU, whether that GPU is in use.
inline void print_places(const std::vector<torch::Tensor>& parameters) {
  std::cout << "model: " << reins::libtorch::describe_places(parameters) << '\n';
  if (parameters.empty() || !parameters.front().is_cuda()) return;
  const reins::cuda_index gpu{parameters.front().get_device()};
  const std::string name = "GPU " + std::to_string(gpu.value());
  std::cout << "holds memory on " << name << ": " << reins::holds_gpu_memory(gpu).text() << '\n'
            << "test kernel on " << name << ": " << reins::run_test_kernel(gpu).text() << '\n';
}

}  // namespace examples
