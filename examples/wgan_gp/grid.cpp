#include "wgan_gp/grid.hpp"

#include <png.h>

#include <algorithm>
#include <stdexcept>

#include "common/files.hpp"

namespace wgan_gp {

void write_grid(const std::filesystem::path& file, const images& tiles, std::int64_t columns) {
  constexpr std::int64_t gap = 2;
  constexpr std::uint8_t gap_shade = 64;
  const std::int64_t rows = (tiles.count + columns - 1) / columns;
  const std::int64_t width = gap + columns * (tiles.width + gap);
  const std::int64_t height = gap + rows * (tiles.height + gap);

  std::vector<std::uint8_t> canvas(static_cast<std::size_t>(width * height * tiles.channels),
                                   gap_shade);
  const std::int64_t row_bytes = tiles.width * tiles.channels;
  for (std::int64_t tile = 0; tile < tiles.count; ++tile) {
    const std::int64_t top = gap + tile / columns * (tiles.height + gap);
    const std::int64_t left = gap + tile % columns * (tiles.width + gap);
    for (std::int64_t y = 0; y < tiles.height; ++y) {
      std::copy_n(tiles.pixels.begin() + (tile * tiles.height + y) * row_bytes, row_bytes,
                  canvas.begin() + ((top + y) * width + left) * tiles.channels);
    }
  }

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.format = tiles.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(height);
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, canvas.data(), 0, nullptr) == 0) {
    throw std::runtime_error{"cannot encode " + file.string() + ": " + image.message};
  }
  bytes.resize(size);
  examples::replace_file(file, bytes);
}

}  // namespace wgan_gp
