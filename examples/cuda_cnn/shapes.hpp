// The sizes of images and of activations.
#pragma once

#include <cstddef>

namespace cuda_cnn {

struct extent {
  int height = 0;
  int width = 0;
};

/// NHWC layout, so a pixel's channels are adjacent. It has fewer than 2^31 elements.
struct volume {
  int count = 0;
  int height = 0;
  int width = 0;
  int channels = 0;

  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(count) * static_cast<std::size_t>(height) *
           static_cast<std::size_t>(width) * static_cast<std::size_t>(channels);
  }

  [[nodiscard]] volume pooled(int window) const {
    return {count, height / window, width / window, channels};
  }
};

}  // namespace cuda_cnn
