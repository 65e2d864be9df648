// Resampling geometry: which stored pixels make each output pixel, and their weights.
#pragma once

#include <cstdint>
#include <vector>

#include "common/images/image.hpp"

namespace examples::images {

/// Plans how to turn the image upright, resize it to just cover `asked.wanted` and crop the middle,
/// rounding like torchvision's Resize and CenterCrop. `orientation` is EXIF's, from 1 to 8. Throws
/// bad_image for too many pixels, so call it before allocating them.
[[nodiscard]] placement place(std::int64_t width, std::int64_t height, int orientation,
                              const request& asked);

/// The most stored pixels that a decoder may average into one, along each axis. At least 1.
[[nodiscard]] double allowed_reduction(const placement& where);

struct interval {
  int first;
  int end;

  [[nodiscard]] int size() const { return end - first; }
};

/// The range of `decoded` pixels that the result depends on.
[[nodiscard]] interval needed(const axis& along, const sampling& decoded);

/// Pixel i of the result is the sum of `weights[i * taps + t]` times decoded pixel `first[i] + t`.
struct filter {
  axis along{};  ///< With `decoded`, the input that it was made for.
  sampling decoded{};
  int taps = 0;
  std::vector<int> first;
  std::vector<float> weights;
};

/// Makes Pillow's antialiased bilinear filter, or an approximation if the pixels were reduced while
/// decoding. Does nothing if `made` is already the right filter.
void make_filter(const axis& along, const sampling& decoded, filter& made);

}  // namespace examples::images
