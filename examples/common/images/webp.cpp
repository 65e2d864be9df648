#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <memory>
#include <new>

#include "common/images/codecs.hpp"
#include "common/images/geometry.hpp"

namespace examples::images {
namespace {

constexpr int pixel_bytes = 4;

void check(VP8StatusCode status) {
  if (status == VP8_STATUS_OK) return;
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc{};
  if (status == VP8_STATUS_NOT_ENOUGH_DATA) throw bad_image{"is cut off"};
  throw bad_image{"cannot be decoded: its WebP data is damaged"};
}

/// Also checks that the file is complete, which decoding a crop would not.
int read_orientation(const WebPData& file) {
  WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks{WebPDemuxPartial(&file, &state),
                                                                    WebPDemuxDelete};
  if (state == WEBP_DEMUX_PARSE_ERROR) return 1;  // leave it to the more lenient decoder
  if (state != WEBP_DEMUX_DONE) check(VP8_STATUS_NOT_ENOUGH_DATA);
  WebPChunkIterator exif;
  if (WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) == 0) return 1;
  const std::span block{exif.chunk.bytes, exif.chunk.size};
  WebPDemuxReleaseChunkIterator(&exif);
  return exif_orientation(block);
}

std::span<std::uint8_t> take(buffer& pixels, int width, int height) {
  return pixels.take(static_cast<std::size_t>(width) * static_cast<std::size_t>(height) *
                     pixel_bytes);
}

raster first_frame(const WebPData& file, const placement& where, buffer& pixels) {
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> frames{
      WebPAnimDecoderNew(&file, nullptr), WebPAnimDecoderDelete};
  std::uint8_t* canvas = nullptr;
  int timestamp = 0;
  if (!frames || WebPAnimDecoderGetNext(frames.get(), &canvas, &timestamp) == 0) {
    check(VP8_STATUS_BITSTREAM_ERROR);
  }
  const auto width = static_cast<int>(where.across.stored);
  const auto height = static_cast<int>(where.down.stored);
  const auto image = take(pixels, width, height);
  std::copy_n(canvas, image.size(), image.data());
  return {where, {width}, {height}, image.data(), pixel_bytes};
}

/// The stored pixels to decode along an axis, and what they are reduced to.
struct window {
  interval stored;
  sampling decoded;
};

window choose_window(const axis& along, int reduction) {
  const auto size = static_cast<int>(along.stored);
  const interval cells = needed(along, {(size + reduction - 1) / reduction, 0, 1.0 * reduction});
  // libwebp starts a crop at an even pixel, and interpolates chroma from its neighbours.
  const interval stored{std::max(cells.first * reduction - 2, 0) / 2 * 2,
                        std::min(cells.end * reduction + 2, size)};
  const int count = (stored.size() + reduction - 1) / reduction;
  return {stored, {count, 1.0 * stored.first, 1.0 * stored.size() / count}};
}

}  // namespace

raster decode_webp(std::span<std::uint8_t> encoded, const request& asked, buffer& pixels) {
  const WebPData file{encoded.data(), encoded.size()};
  WebPDecoderConfig config;
  if (WebPInitDecoderConfig(&config) == 0) throw std::runtime_error{"libwebp's version is wrong"};
  check(WebPGetFeatures(file.bytes, file.size, &config.input));
  const placement where =
      place(config.input.width, config.input.height, read_orientation(file), asked);
  if (config.input.has_animation != 0) return first_frame(file, where, pixels);

  // libwebp's scaler is less exact and no faster than `transform`, so it is used only to save
  // memory on large images. It is avoided with alpha, by which it would weight the colours.
  const double allowed = allowed_reduction(where);
  const bool scaled = allowed >= 8 && config.input.has_alpha == 0;
  const int reduction = scaled ? static_cast<int>(allowed / 2) : 1;
  const window columns = choose_window(where.across, reduction);
  const window rows = choose_window(where.down, reduction);
  WebPDecoderOptions& options = config.options;
  options.use_cropping = 1;
  options.crop_left = columns.stored.first;
  options.crop_top = rows.stored.first;
  options.crop_width = columns.stored.size();
  options.crop_height = rows.stored.size();
  options.use_scaling = scaled ? 1 : 0;
  options.scaled_width = columns.decoded.count;
  options.scaled_height = rows.decoded.count;
  // The deblocking filter takes a quarter of the time, and downscaling hides block edges anyway.
  options.bypass_filtering = allowed > 1 ? 1 : 0;

  const auto image = take(pixels, columns.decoded.count, rows.decoded.count);
  config.output.colorspace = MODE_RGBA;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {image.data(), columns.decoded.count * pixel_bytes, image.size()};
  check(WebPDecode(file.bytes, file.size, &config));
  return {where, columns.decoded, rows.decoded, image.data(), pixel_bytes};
}

}  // namespace examples::images
