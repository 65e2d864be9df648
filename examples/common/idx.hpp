// Reads IDX files of bytes, the format of MNIST and Fashion-MNIST.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace examples {

struct idx_images {
  std::int64_t count = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::vector<std::uint8_t> pixels;  ///< Image by image, row by row.
  int channels = 1;                  ///< The channels of a pixel are adjacent.
};

/// Reads grey images, or colour ones as count x height x width x 3, gzipped or not. A file that
/// promises more data than the machine has memory is refused unread. Errors name the file and its
/// fault.
[[nodiscard]] idx_images read_idx_images(const std::filesystem::path& file);

/// Reads a file with one byte for each image.
[[nodiscard]] std::vector<std::uint8_t> read_idx_labels(const std::filesystem::path& file);

}  // namespace examples
