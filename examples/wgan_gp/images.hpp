// Finds the standard dataset, and writes a grid of images as a PNG file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "common/idx.hpp"

namespace wgan_gp {

using images = examples::idx_images;

/// Identifies the images in a checkpoint. It does not depend on how their file was compressed.
[[nodiscard]] std::string checksum_of(const images& all);

/// The path to read: `data` itself, or Fashion-MNIST's file if `data` is a folder that holds it.
/// If `data` is empty, finds or downloads Fashion-MNIST.
[[nodiscard]] std::filesystem::path find_images(const std::filesystem::path& data,
                                                const std::string& mirror);

/// Lays the images out in rows of `columns`, with a line between them.
void write_grid(const std::filesystem::path& file, const images& tiles, std::int64_t columns);

}  // namespace wgan_gp
