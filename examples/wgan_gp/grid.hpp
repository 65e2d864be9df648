// Writes a grid of images as a PNG file.
#pragma once

#include <cstdint>
#include <filesystem>

#include "common/idx.hpp"

namespace wgan_gp {

using images = examples::idx_images;

/// Lays the images out in rows of `columns`, with a line between them.
void write_grid(const std::filesystem::path& file, const images& tiles, std::int64_t columns);

}  // namespace wgan_gp
