#include "common/images/transform.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "common/images/geometry.hpp"

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
// NOLINTNEXTLINE(readability-identifier-naming)
#define HWY_TARGET_INCLUDE "common/images/transform.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace examples::images::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::size_t;

constexpr size_t most_lanes = 16;
constexpr size_t pixel_floats = 4;  // floats per pixel between passes, for any channels
constexpr size_t unroll = 4;        // independent sums, to hide an addition's latency

using wide = hn::CappedTag<float, most_lanes>;
using single = hn::CappedTag<float, 1>;

template <class Tag>
HWY_INLINE auto load_bytes(Tag tag, const std::uint8_t* from) {
  const hn::Rebind<std::int32_t, Tag> whole;
  return hn::ConvertTo(tag, hn::PromoteTo(whole, hn::LoadU(hn::Rebind<std::uint8_t, Tag>{}, from)));
}

// Divides instead of multiplying by the reciprocal, to match LibTorch's `x / 127.5 - 1` bit for
// bit.
template <class Tag>
HWY_INLINE void store_normalised(Tag tag, hn::Vec<Tag> values, float* to) {
  hn::StoreU(hn::Sub(hn::Div(values, hn::Set(tag, 127.5F)), hn::Set(tag, 1.0F)), tag, to);
}

/// The weighted sum of `taps` rows. It reads and writes up to `unroll` vectors past `count`.
void blend_rows(const std::uint8_t* rows, size_t stride, const float* weights, size_t taps,
                size_t count, float* HWY_RESTRICT out) {
  const wide tag;
  const size_t lanes = hn::Lanes(tag);
  for (size_t x = 0; x < count; x += unroll * lanes) {
    auto a = hn::Zero(tag), b = a, c = a, d = a;
    const std::uint8_t* from = rows + x;
    for (size_t tap = 0; tap < taps; ++tap, from += stride) {
      const auto weight = hn::Set(tag, weights[tap]);
      a = hn::MulAdd(weight, load_bytes(tag, from), a);
      b = hn::MulAdd(weight, load_bytes(tag, from + lanes), b);
      c = hn::MulAdd(weight, load_bytes(tag, from + 2 * lanes), c);
      d = hn::MulAdd(weight, load_bytes(tag, from + 3 * lanes), d);
    }
    hn::StoreU(a, tag, out + x);
    hn::StoreU(b, tag, out + x + lanes);
    hn::StoreU(c, tag, out + x + 2 * lanes);
    hn::StoreU(d, tag, out + x + 3 * lanes);
  }
}

/// Where filtered pixels go. The steps are in floats.
struct grid {
  float* pixels;
  size_t next_pixel;
  size_t next_row;
};

/// Filters `unroll` rows horizontally. The rows lie `pitch` floats apart and begin at decoded
/// column `origin`. A pixel's channels share one vector, whose other lanes are unused.
void blend_columns(const float* rows, size_t pitch, int origin, size_t channels,
                   const filter& across, const grid& out) {
  const hn::CappedTag<float, pixel_floats> tag;
  const auto taps = static_cast<size_t>(across.taps);
  const auto [pixels, next_pixel, next_row] = out;
  for (size_t lane = 0; lane < channels; lane += hn::Lanes(tag)) {
    const float* weights = across.weights.data();
    float* to = pixels + lane;
    for (const int first : across.first) {
      const float* from = rows + static_cast<size_t>(first - origin) * channels + lane;
      auto a = hn::Zero(tag), b = a, c = a, d = a;
      for (const float* const end = weights + taps; weights != end; ++weights, from += channels) {
        const auto weight = hn::Set(tag, *weights);
        a = hn::MulAdd(weight, hn::LoadU(tag, from), a);
        b = hn::MulAdd(weight, hn::LoadU(tag, from + pitch), b);
        c = hn::MulAdd(weight, hn::LoadU(tag, from + 2 * pitch), c);
        d = hn::MulAdd(weight, hn::LoadU(tag, from + 3 * pitch), d);
      }
      hn::StoreU(a, tag, to);
      hn::StoreU(b, tag, to + next_row);
      hn::StoreU(c, tag, to + 2 * next_row);
      hn::StoreU(d, tag, to + 3 * next_row);
      to += next_pixel;
    }
  }
}

struct destination {
  shape wanted;
  bool from_grey;
  float* floats;
  std::uint8_t* bytes;
};

template <class Tag>
HWY_INLINE void store_channel(Tag tag, hn::Vec<Tag> values, const destination& to, size_t at) {
  const auto whole = hn::NearestInt(hn::Clamp(values, hn::Zero(tag), hn::Set(tag, 255.0F)));
  store_normalised(tag, hn::ConvertTo(tag, whole), to.floats + at);
  if (to.bytes == nullptr) return;
  const hn::Rebind<std::uint8_t, Tag> narrow;
  hn::StoreU(hn::DemoteTo(narrow, whole), narrow, to.bytes + at);
}

template <class Tag>
HWY_INLINE void store_pixels(Tag tag, const float* pixels, const destination& to, size_t at) {
  hn::Vec<Tag> red, green, blue, unused;
  hn::LoadInterleaved4(tag, pixels, red, green, blue, unused);
  if (to.wanted.channels == 3) {
    store_channel(tag, red, to, at);
    store_channel(tag, to.from_grey ? red : green, to, at + to.wanted.plane());
    store_channel(tag, to.from_grey ? red : blue, to, at + 2 * to.wanted.plane());
  } else if (to.from_grey) {
    store_channel(tag, red, to, at);
  } else {  // ITU-R BT.601, as in JPEG and Pillow
    auto luma = hn::Mul(red, hn::Set(tag, 0.299F));
    luma = hn::MulAdd(green, hn::Set(tag, 0.587F), luma);
    store_channel(tag, hn::MulAdd(blue, hn::Set(tag, 0.114F), luma), to, at);
  }
}

/// Splits `count` pixels into the planes, from position `at` of each on.
void store_run(const float* pixels, size_t count, const destination& to, size_t at) {
  const size_t lanes = hn::Lanes(wide{});
  size_t x = 0;
  for (; x + lanes <= count; x += lanes)
    store_pixels(wide{}, pixels + x * pixel_floats, to, at + x);
  for (; x < count; ++x) store_pixels(single{}, pixels + x * pixel_floats, to, at + x);
}

struct scratch {
  filter across;
  filter down;
  std::vector<float> blended;
  std::vector<float> resized;
};

/// `count` floats aligned to a cache line, so that no vector straddles two lines.
float* take_aligned(std::vector<float>& storage, size_t count) {
  storage.resize(std::max(storage.size(), count + most_lanes));
  void* start = storage.data();
  size_t room = storage.size() * sizeof(float);
  return static_cast<float*>(
      std::align(most_lanes * sizeof(float), count * sizeof(float), start, room));
}

}  // namespace

void transform_rows(const raster& image, const shape& wanted, float* out, std::uint8_t* bytes) {
  thread_local scratch kept;
  auto& [across, down, blended_storage, resized_storage] = kept;
  make_filter(image.place.across, image.columns, across);
  make_filter(image.place.down, image.rows, down);

  const interval columns = needed(image.place.across, image.columns);
  const auto channels = static_cast<size_t>(image.pixel_bytes);
  const size_t stride = static_cast<size_t>(image.columns.count) * channels;
  const size_t count = static_cast<size_t>(columns.size()) * channels;
  const std::uint8_t* const left = image.pixels + static_cast<size_t>(columns.first) * channels;
  const size_t pitch = hwy::RoundUpTo(count + pixel_floats, unroll * most_lanes) + most_lanes;
  float* const blended = take_aligned(blended_storage, unroll * pitch);

  // A transposed result has no complete row until the last stored row has been filtered.
  const bool transposed = image.place.transposed;
  const auto width = static_cast<size_t>(wanted.width);
  const size_t line = hwy::RoundUpTo(width, unroll) * pixel_floats;
  const size_t lines = transposed ? static_cast<size_t>(wanted.height) : unroll;
  float* const resized = take_aligned(resized_storage, lines * line);
  const destination to{wanted, channels == 1, out, bytes};
  const auto store_lines = [&](size_t first, size_t end) {
    for (size_t y = first; y < end; ++y)
      store_run(resized + (y - first) * line, width, to, y * width);
  };

  const auto taps = static_cast<size_t>(down.taps);
  for (size_t top = 0; top < down.first.size(); top += unroll) {
    const size_t end = std::min(top + unroll, down.first.size());
    for (size_t y = top; y < end; ++y) {
      blend_rows(left + static_cast<size_t>(down.first[y]) * stride, stride,
                 down.weights.data() + y * taps, taps, count, blended + (y - top) * pitch);
    }
    blend_columns(blended, pitch, columns.first, channels, across,
                  transposed ? grid{resized + top * pixel_floats, line, pixel_floats}
                             : grid{resized, pixel_floats, line});
    if (!transposed) store_lines(top, end);
  }
  if (transposed) store_lines(0, lines);
}

void normalise_bytes(const std::uint8_t* bytes, size_t count, float* out) {
  const size_t lanes = hn::Lanes(wide{});
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    store_normalised(wide{}, load_bytes(wide{}, bytes + i), out + i);
  }
  for (; i < count; ++i) store_normalised(single{}, load_bytes(single{}, bytes + i), out + i);
}

}  // namespace examples::images::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace examples::images {

HWY_EXPORT(transform_rows);
HWY_EXPORT(normalise_bytes);

void transform(const raster& image, const shape& wanted, float* out, std::uint8_t* bytes) {
  HWY_DYNAMIC_DISPATCH(transform_rows)(image, wanted, out, bytes);
}

void normalise(std::span<const std::uint8_t> bytes, float* out) {
  HWY_DYNAMIC_DISPATCH(normalise_bytes)(bytes.data(), bytes.size(), out);
}

}  // namespace examples::images
#endif
