// The classifier's layers, and where each one's parameters lie in one array.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "cuda_cnn/shapes.hpp"

namespace cuda_cnn {

/// A 3x3 convolution with ReLU and 2x2 pooling, or a dense layer with ReLU unless it is the last.
struct layer {
  bool convolves = false;
  volume input;
  volume sums;              ///< Before the bias.
  std::size_t weights = 0;  ///< Offset of the weights: fan_in() for each channel.
  std::size_t biases = 0;

  [[nodiscard]] int window() const { return convolves ? 2 : 1; }
  [[nodiscard]] volume output() const { return sums.pooled(window()); }
  [[nodiscard]] int fan_in() const {
    return (convolves ? 3 * 3 : input.height * input.width) * input.channels;
  }
  [[nodiscard]] std::size_t weight_count() const {
    return volume{sums.channels, 1, 1, fan_in()}.size();
  }
};

class model {
 public:
  /// Images are padded to a multiple of 4 each way. `width` is the first layer's channels, and is a
  /// multiple of 4.
  model(int batch, extent image, int width, int classes) {
    volume next{batch, (image.height + 3) / 4 * 4, (image.width + 3) / 4 * 4, 1};
    // No array is larger than the first layer's sums or the third's weights.
    const double per_image = 1.0 * next.height * next.width * width;
    if (per_image * std::fmax(batch, width / 2.0) > 1U << 30U) {
      throw std::runtime_error{"--batch " + std::to_string(batch) + " and --width " +
                               std::to_string(width) + " give a layer of over 2^30 numbers for " +
                               "these images. Lower one of them."};
    }
    const std::array<int, 4> channels{width, 2 * width, 4 * width, classes};
    for (std::size_t i = 0; i < layers.size(); ++i) {
      layer& each = layers[i];
      each.convolves = i < 2;
      each.input = next;
      each.sums = each.convolves ? volume{batch, next.height, next.width, channels[i]}
                                 : volume{batch, 1, 1, channels[i]};
      each.weights = place(each.weight_count());
      each.biases = place(static_cast<std::size_t>(channels[i]));
      next = each.output();
    }
  }

  [[nodiscard]] volume input() const { return layers.front().input; }

  /// Weights are uniform within 1 / sqrt(fan-in), as in LibTorch, and the rest is 0.
  [[nodiscard]] std::vector<float> initial_parameters(std::uint32_t seed) const {
    std::vector<float> values(parameters);
    std::mt19937 random{seed};
    for (const layer& each : layers) {
      const float bound = 1 / std::sqrt(static_cast<float>(each.fan_in()));
      std::uniform_real_distribution<float> draw{-bound, bound};
      for (std::size_t i = 0; i < each.weight_count(); ++i) values[each.weights + i] = draw(random);
    }
    return values;
  }

  std::array<layer, 4> layers;
  std::size_t parameters = 0;  ///< Includes padding that aligns each array to 256 bytes.

 private:
  std::size_t place(std::size_t count) {
    const std::size_t start = parameters;
    parameters += (count + 63) / 64 * 64;
    return start;
  }
};

}  // namespace cuda_cnn
