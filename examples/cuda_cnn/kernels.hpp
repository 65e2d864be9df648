// The hand-written kernels. Each function queues one, and returns the status of its launch.
// Arrays are aligned to 16 bytes.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "cuda_cnn/shapes.hpp"

namespace cuda_cnn {

/// Marks the unused entries of a short last batch, which add nothing to a loss or a gradient.
inline constexpr std::uint8_t no_label = 255;

/// One entry of a batch: an image, which is mirrored first and then shifted.
struct alignas(8) pick {
  std::uint32_t image = 0;
  std::uint8_t label = no_label;
  bool mirrored = false;
  std::int8_t down = 0;
  std::int8_t right = 0;
};

struct tally {
  float loss = 0;  ///< Summed over the examples.
  unsigned correct = 0;
};

/// Fashion-MNIST's pixel statistics, on a scale of 0 to 1.
inline constexpr float pixel_mean = 0.286F;
inline constexpr float pixel_deviation = 0.353F;

/// Gathers, augments and normalises images. Pixels outside an image are black. `batch` has one
/// channel, and its width is a multiple of 4.
[[nodiscard]] cudaError_t gather(cudaStream_t stream, const std::uint8_t* pixels, extent image,
                                 const pick* picks, volume batch, float* images,
                                 std::uint8_t* labels);

/// Adds the bias, applies ReLU and max-pools over `window`, which is 1 or 2 and divides both sides.
/// Channels are a multiple of 4. `winners` records the maxima for activate_backward.
[[nodiscard]] cudaError_t activate(cudaStream_t stream, const float* sums, volume shape, int window,
                                   const float* biases, float* outputs, std::uint8_t* winners);

/// Writes the gradient of the sums, and accumulates the gradient of the biases.
[[nodiscard]] cudaError_t activate_backward(cudaStream_t stream, const float* output_gradients,
                                            const std::uint8_t* winners, volume shape, int window,
                                            float* sum_gradients, float* bias_gradients);

/// Softmax and cross-entropy of sums plus biases. Replaces the sums with the gradient of the total
/// loss divided by `count`, and accumulates the biases' gradient and `score`.
[[nodiscard]] cudaError_t softmax_loss(cudaStream_t stream, float* sums, int count, int classes,
                                       const float* biases, const std::uint8_t* labels,
                                       float* bias_gradients, tally* score);

/// Adam with its usual constants. `count` is a multiple of 4, and `step` starts at 1.
[[nodiscard]] cudaError_t adam(cudaStream_t stream, float* parameters, const float* gradients,
                               float* means, float* squares, std::size_t count, double rate,
                               std::int64_t step);

}  // namespace cuda_cnn
