#include "common/images/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string>

namespace examples::images {
namespace {

// The fewest decoded pixels per output pixel along an axis. With fewer, aliasing brings photographs
// below 40 dB against a resize from full size.
constexpr double least_oversampling = 1.45;

// Below this scale, decoding at a reduced size changes half-resolution chroma too much.
constexpr double least_scale_to_reduce = 3.4;

// Reduced decoding blurs the image, and filtering the reduced pixels blurs it again. The kernel
// (-s, 1 + 2s, -s) with s = 1/12 cancels the variance that both add.
constexpr float sharpening = 1.0F / 12;

axis cover(std::int64_t stored, std::int64_t resized, int kept, bool mirrored) {
  const std::int64_t spare = resized - kept;
  // Matches Python's round(), which rounds a half to even.
  return {stored, resized, spare / 2 + (spare % 4 == 3 ? 1 : 0), kept, mirrored};
}

/// The filter of one pixel of the result, in units of decoded pixels.
class triangle {
 public:
  triangle(const axis& along, const sampling& decoded)
      : reduced_{decoded.step > 1},
        count_{decoded.count},
        radius_{std::max(along.scale(), 1.0) / decoded.step},
        slope_{1 / radius_},
        edge_{(static_cast<double>(along.stored) - decoded.origin) / decoded.step},
        stride_{(along.mirrored ? -along.scale() : along.scale()) / decoded.step},
        start_{(along.mirrored ? edge_ : -decoded.origin / decoded.step) +
               (static_cast<double>(along.offset) + 0.5) * stride_} {}

  void move_to(int pixel) { centre_ = start_ + pixel * stride_; }

  /// The decoded pixels whose weights are not zero.
  [[nodiscard]] interval reach() const {
    const double margin = reduced_ ? 1 : -0.5;
    const int first = std::clamp(static_cast<int>(centre_ - radius_ - margin), 0, count_ - 1);
    const auto end = static_cast<int>(std::ceil(centre_ + radius_ + margin));
    return {first, std::clamp(end, first + 1, count_)};
  }

  /// Computes the weights of the pixels from `first` on, not yet normalised.
  void weigh(int first, std::span<float> weights) const {
    int pixel = first;
    if (!reduced_) {
      for (float& weight : weights) {
        weight = static_cast<float>(std::max(0.0, 1 - std::abs(pixel++ + 0.5 - centre_) * slope_));
      }
      return;
    }
    double left = area_up_to(first);
    for (float& weight : weights) {
      const double right = area_up_to(++pixel);
      weight = static_cast<float>(right - left);
      left = right;
    }
    sharpen(weights);
  }

 private:
  [[nodiscard]] double area_up_to(double position) const {
    const double x = std::clamp((std::min(position, edge_) - centre_) * slope_, -1.0, 1.0);
    return x - x * std::abs(x) / 2;
  }

  static void sharpen(std::span<float> weights) {
    float before = weights.front();
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const float own = weights[i];
      const float after = weights[std::min(i + 1, weights.size() - 1)];
      weights[i] += sharpening * (2 * own - before - after);
      before = own;
    }
  }

  bool reduced_;
  int count_;
  double radius_;
  double slope_;
  double edge_;  ///< The image's end, which may be inside the last reduced pixel.
  double stride_;
  double start_;
  double centre_ = 0;
};

}  // namespace

placement place(std::int64_t width, std::int64_t height, int orientation, const request& asked) {
  if (static_cast<std::uint64_t>(width) * static_cast<std::uint64_t>(height) > asked.max_pixels) {
    throw bad_image{"is " + std::to_string(width) + " by " + std::to_string(height) +
                    " pixels, over the limit of " + std::to_string(asked.max_pixels) +
                    ". Raise --max-pixels to use it"};
  }
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const int columns = transposed ? asked.wanted.height : asked.wanted.width;
  const int rows = transposed ? asked.wanted.width : asked.wanted.height;
  const bool wider = width * rows >= height * columns;
  return {cover(width, wider ? rows * width / height : columns, columns, from_right),
          cover(height, wider ? rows : columns * height / width, rows, from_bottom), transposed};
}

double allowed_reduction(const placement& where) {
  const double scale = std::min(where.across.scale(), where.down.scale());
  return scale < least_scale_to_reduce ? 1 : scale / least_oversampling;
}

interval needed(const axis& along, const sampling& decoded) {
  triangle kernel{along, decoded};
  kernel.move_to(0);
  const interval one = kernel.reach();
  kernel.move_to(along.kept - 1);
  const interval other = kernel.reach();
  return {std::min(one.first, other.first), std::max(one.end, other.end)};
}

void make_filter(const axis& along, const sampling& decoded, filter& made) {
  if (made.along == along && made.decoded == decoded) return;
  made.along = {};  // in case an allocation fails
  triangle kernel{along, decoded};
  made.taps = 1;
  made.first.clear();
  for (int pixel = 0; pixel < along.kept; ++pixel) {
    kernel.move_to(pixel);
    const interval reach = kernel.reach();
    made.taps = std::max(made.taps, reach.size());
    made.first.push_back(reach.first);
  }

  const int end = needed(along, decoded).end;
  const auto taps = static_cast<std::size_t>(made.taps);
  made.weights.resize(made.first.size() * taps);
  for (std::size_t pixel = 0; pixel < made.first.size(); ++pixel) {
    made.first[pixel] = std::min(made.first[pixel], end - made.taps);
    const std::span<float> weights = std::span{made.weights}.subspan(pixel * taps, taps);
    kernel.move_to(static_cast<int>(pixel));
    kernel.weigh(made.first[pixel], weights);
    const float unit = 1 / std::accumulate(weights.begin(), weights.end(), 0.0F);
    for (float& weight : weights) weight *= unit;
  }
  made.along = along;
  made.decoded = decoded;
}

}  // namespace examples::images
