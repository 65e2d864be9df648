// Labelled images, from four IDX files that are named as Fashion-MNIST's are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "cuda_cnn/shapes.hpp"

namespace cuda_cnn {

/// The training images come first, and then the test images.
struct dataset {
  std::filesystem::path folder;
  extent image;
  int classes = 0;
  std::size_t training = 0;
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> labels;

  [[nodiscard]] std::size_t test() const { return labels.size() - training; }
};

/// If `folder` is empty, looks for Fashion-MNIST where the other examples do, but never downloads
/// it.
[[nodiscard]] dataset load_dataset(std::filesystem::path folder);

}  // namespace cuda_cnn
