// The model on the GPU: its buffers, and the work of one step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reins/adapters/cudnn.hpp>
#include <reins/memory.hpp>
#include <string>
#include <vector>

#include "cuda_cnn/device.hpp"
#include "cuda_cnn/kernels.hpp"
#include "cuda_cnn/model.hpp"

namespace cuda_cnn {

/// A batch in GPU memory.
struct batch {
  reins::buffer<float> images;
  reins::buffer<std::uint8_t> labels;
};

/// All work is queued in the compute stream. Only take_score() waits for it.
class network {
 public:
  /// Allocates all buffers, except the workspace that tune() adds.
  template <class Arena>
  network(device& gpu, Arena& arena, const model& plan, const std::vector<float>& initial)
      : gpu_{gpu},
        parameters_{arena, plan.parameters, gpu.compute()},
        gradients_{arena, plan.parameters, gpu.compute()},
        means_{arena, plan.parameters, gpu.compute()},
        squares_{arena, plan.parameters, gpu.compute()},
        score_{arena, 1, gpu.compute()},
        blas_workspace_{arena, gpu.blas_workspace_bytes(), gpu.compute()},
        convolver_{gpu.cudnn(), arena} {
    for (const layer& shape : plan.layers) {
      stages_.push_back({shape,
                         {arena, shape.sums.size(), gpu.compute()},
                         {arena, shape.output().size(), gpu.compute()},
                         {arena, shape.output().size(), gpu.compute()}});
    }
    convolver_.reserve(least_workspace(gpu, plan));
    start_from(initial);
  }

  /// The bytes that the constructor allocates from an arena.
  [[nodiscard]] static std::size_t bytes_needed(const device& gpu, const model& plan);

  /// Chooses convolution algorithms that fit the arena's remaining memory, and returns a line for
  /// each. Call it after every other allocation, and before the first step.
  std::string tune(batch& any);

  /// Runs the forward pass, and accumulates the score.
  void evaluate(batch& input);
  /// Also runs the backward pass, and leaves the gradient of the mean loss in gradients().
  void differentiate(batch& input);
  void update(double rate);

  /// The score accumulated since the last call.
  [[nodiscard]] tally take_score();

  [[nodiscard]] const reins::buffer<float>& parameters() const { return parameters_; }
  [[nodiscard]] const reins::buffer<float>& gradients() const { return gradients_; }

 private:
  /// The backward pass overwrites the sums and the outputs with their gradients.
  struct stage {
    layer shape;
    reins::buffer<float> sums;
    reins::buffer<float> outputs;
    reins::buffer<std::uint8_t> winners;
    std::optional<convolution_shape> descriptors{};
    reins::cudnn::algorithm forward{}, backward_filter{}, backward_data{};
  };

  static std::size_t least_workspace(const device& gpu, const model& plan);
  void start_from(const std::vector<float>& initial);
  float* input_of(std::size_t index, batch& input);

  device& gpu_;
  reins::buffer<float> parameters_, gradients_, means_, squares_;
  reins::buffer<tally> score_;
  reins::buffer<std::byte> blas_workspace_;
  reins::cudnn::convolver convolver_;
  std::vector<stage> stages_;
  std::int64_t updates_ = 0;
};

}  // namespace cuda_cnn
