// Decodes an image file. The format is detected from the contents, never from the name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/images/image.hpp"

namespace examples::images {

/// The number of leading bytes that identify a format.
inline constexpr std::size_t signature_size = 12;

/// Whether these bytes begin a JPEG, PNG or WebP file.
[[nodiscard]] bool can_decode(std::span<const std::uint8_t> start);

/// Throws bad_image, naming the actual format if it is known, unless can_decode(start).
void require_decodable(std::span<const std::uint8_t> start);

/// Throws bad_image for a file of more than 2 bytes for each pixel that `asked` allows. The limit
/// is never below the default, 256 MB. Call it before reading the file.
void require_size_within_limit(std::uint64_t bytes, const request& asked);

/// Decodes only as much as `asked` needs, into `pixels`. `encoded` must come from a `buffer`, and
/// may be overwritten. Throws bad_image.
[[nodiscard]] raster decode(std::span<std::uint8_t> encoded, const request& asked, buffer& pixels);

}  // namespace examples::images
