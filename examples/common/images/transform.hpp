// From decoded pixels to a batch's floats, with the widest vector instructions that the CPU has.
#pragma once

#include <cstdint>
#include <span>

#include "common/images/image.hpp"

namespace examples::images {

/// Resizes, crops, rotates, splits the channels and scales to [-1, 1], in one pass over the rows.
/// Values are first rounded to 8 bits, and those bytes are also written to `bytes` unless it is
/// null. `out` and `bytes` each hold `wanted.values()`.
void transform(const raster& image, const shape& wanted, float* out, std::uint8_t* bytes);

/// Gives exactly the floats that `transform` gave when it wrote these bytes.
void normalise(std::span<const std::uint8_t> bytes, float* out);

}  // namespace examples::images
