// The decoders behind `decode`, which share its contract, and their helpers.
#pragma once

#include <csetjmp>
#include <cstdint>
#include <span>

#include "common/images/image.hpp"

namespace examples::images {

[[nodiscard]] raster decode_jpeg(std::span<std::uint8_t> encoded, const request& asked,
                                 buffer& pixels);
[[nodiscard]] raster decode_png(std::span<std::uint8_t> encoded, const request& asked,
                                buffer& pixels);
[[nodiscard]] raster decode_webp(std::span<std::uint8_t> encoded, const request& asked,
                                 buffer& pixels);

/// The orientation from 1 to 8, or 1 if the block has no valid one. The prefix "Exif\0\0" is
/// optional.
[[nodiscard]] int exif_orientation(std::span<const std::uint8_t> block);

/// libjpeg and libpng report errors only by longjmp. Runs `calls`, and returns false if it jumped
/// to `jump_target`. The jump runs no destructors, so `calls` must hold no object that has one.
template <class Calls>
[[nodiscard]] bool runs_without_jump(std::jmp_buf& jump_target, Calls calls) {
  if (setjmp(jump_target) != 0) return false;  // NOLINT(modernize-avoid-setjmp-longjmp)
  calls();
  return true;
}

[[noreturn]] inline void jump_to(std::jmp_buf& jump_target) {
  std::longjmp(jump_target, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
}

}  // namespace examples::images
