// The program's output: its settings, its results, and the error for a limit that is too small.
#pragma once

#include <cstddef>
#include <cstdio>
#include <reins/adapters/cudnn.hpp>
#include <reins/gpu.hpp>
#include <reins/memory.hpp>
#include <stdexcept>
#include <string>

#include "cuda_cnn/data.hpp"
#include "cuda_cnn/feeder.hpp"
#include "cuda_cnn/network.hpp"
#include "cuda_cnn/options.hpp"

namespace cuda_cnn {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;
/// Reserved out of the limit, for the code that cuDNN and cuBLAS load on first use.
inline constexpr std::size_t headroom = 256 * mebibyte;
inline const reins::cuda_index first_gpu{0};

struct outcome {
  double loss = 0;
  double images_per_second = 0;
  double cores = 0;
  double accuracy = 0;
};

inline std::FILE* log_of(const options& args) { return args.json ? stderr : stdout; }

inline void print_setting(const options& args, const dataset& data, const std::string& policies,
                          const device& gpu) {
  std::fprintf(log_of(args),
               "%zu training and %zu test images of %dx%d, in %d classes, from %s\n%s\n"
               "device: %s\ncuDNN: %s\n",
               data.training, data.test(), data.image.height, data.image.width, data.classes,
               data.folder.string().c_str(), policies.c_str(), gpu.name().c_str(),
               reins::cudnn::find_versions().text().c_str());
  std::fflush(log_of(args));
}

/// Throws if the limit cannot hold the run.
inline void require_room(const options& args, const device& gpu, const model& plan) {
  // The margin covers each buffer's alignment, and the arena's rounding to whole granules.
  const std::size_t own =
      network::bytes_needed(gpu, plan) + feeder::bytes_needed(plan.input()) + 4 * mebibyte;
  const std::size_t outside = reins::holds_gpu_memory(first_gpu).bytes.value_or(0);
  const std::size_t limit = args.memory.value_or(reins::memory_limit{}).of(gpu.total_memory());
  if (own + outside + headroom <= limit) return;
  const auto text = [](std::size_t bytes) {
    return std::to_string((bytes + mebibyte - 1) / mebibyte) + "MiB";
  };
  throw std::runtime_error{
      "this run needs " + text(own + outside + headroom) + " of GPU memory, and may take " +
      reins::size_text(limit) + ". That is " + text(own) + " for the model and its batches, " +
      text(outside) + " that CUDA holds already, and " + text(headroom) + " of headroom. " +
      (args.memory ? "Raise --memory, or lower" : "Lower") + " --batch or --width."};
}

inline void print_outcome(const options& args, const outcome& result,
                          const reins::arena_stats& memory) {
  const reins::gpu_holding held = reins::holds_gpu_memory(first_gpu);
  std::fprintf(log_of(args),
               "test accuracy: %.2f%%\n%.0f images/s on %.2f CPU cores\n"
               "arena: peak of %s in use and %s reserved, under a limit of %s\n"
               "holds memory on GPU 0: %s\n",
               100 * result.accuracy, result.images_per_second, result.cores,
               reins::size_text(memory.peak_live).c_str(),
               reins::size_text(memory.peak_reserved).c_str(),
               reins::size_text(memory.limit).c_str(), held.text().c_str());
  if (!args.json) return;
  std::printf(R"({"accuracy": %.6f, "loss": %.9g, "images_per_second": %.1f, "cores": %.4f, )"
              R"("peak_live": %zu, "peak_reserved": %zu, "limit": %zu, "headroom": %zu)",
              result.accuracy, result.loss, result.images_per_second, result.cores,
              memory.peak_live, memory.peak_reserved, memory.limit, headroom);
  if (held.bytes) std::printf(R"(, "process_bytes": %s)", std::to_string(*held.bytes).c_str());
  std::puts("}");
}

}  // namespace cuda_cnn
