#include <cstdio>  // jpeglib.h needs FILE

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <string>

#include "common/images/codecs.hpp"
#include "common/images/geometry.hpp"

namespace examples::images {
namespace {

constexpr std::uint8_t marker = 0xFF;
constexpr std::uint8_t start_of_scan = 0xDA;
constexpr int exif_segment = JPEG_APP0 + 1;

/// The next marker from `at` on that ends a scan's data, or `end`.
std::uint8_t* next_marker(std::uint8_t* at, std::uint8_t* end) {
  while (end - at >= 2) {
    at =
        static_cast<std::uint8_t*>(std::memchr(at, marker, static_cast<std::size_t>(end - at - 1)));
    if (at == nullptr) break;
    const int code = at[1];
    if (code != 0 && code != marker && (code < JPEG_RST0 || code > JPEG_RST0 + 7)) return at;
    ++at;
  }
  return end;
}

/// Adobe's programs, which write most CMYK files, store 255 for no ink.
void cmyk_to_rgb(std::span<std::uint8_t> pixels, bool adobe) {
  const unsigned flip = adobe ? 0 : 255;
  for (std::size_t at = 0; at < pixels.size(); at += 4) {
    const unsigned light = pixels[at + 3] ^ flip;
    for (std::uint8_t& ink : pixels.subspan(at, 3)) {
      ink = static_cast<std::uint8_t>(((ink ^ flip) * light + 127) / 255);
    }
  }
}

class jpeg_reader {
 public:
  explicit jpeg_reader(std::span<std::uint8_t> encoded)
      : encoded_{encoded},
        end_{encoded.data() + encoded.size()},
        has_end_marker_{end_[-2] == marker && end_[-1] == JPEG_EOI} {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = &jump_target_;
    errors_.error_exit = stop;
    errors_.emit_message = stop_if_damaged;
  }
  jpeg_reader(const jpeg_reader&) = delete;
  jpeg_reader& operator=(const jpeg_reader&) = delete;
  ~jpeg_reader() { jpeg_destroy_decompress(&jpeg_); }

  raster read(const request& asked, buffer& pixels) {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_mem_src(&jpeg_, encoded_.data(), encoded_.size());
      jpeg_save_markers(&jpeg_, exif_segment, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
    });
    pad_input();
    const placement where = place(jpeg_.image_width, jpeg_.image_height, orientation(), asked);
    choose_output(where, asked.wanted);
    if (jpeg_.progressive_mode != FALSE) drop_unused_scans();
    guarded([&] { jpeg_start_decompress(&jpeg_); });
    // A file of several scans has been read whole by now.
    if (jpeg_has_multiple_scans(&jpeg_) != FALSE && position() > end_)
      throw bad_image{"is cut off"};
    return read_window(where, pixels);
  }

 private:
  static void stop(j_common_ptr jpeg) { jump_to(*static_cast<std::jmp_buf*>(jpeg->client_data)); }

  /// libjpeg only warns when it invents pixels for damaged data. Those warnings become errors, and
  /// the rest are harmless.
  static void stop_if_damaged(j_common_ptr jpeg, int /*level*/) {
    const int code = jpeg->err->msg_code;
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC ||
        code == JWRN_JPEG_EOF) {
      stop(jpeg);
    }
  }

  template <class Calls>
  void guarded(Calls calls) {
    if (runs_without_jump(jump_target_, calls)) return;
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc{};
    if (errors_.msg_code == JWRN_JPEG_EOF ||
        (errors_.msg_code == JWRN_HIT_MARKER && !has_end_marker_)) {
      throw bad_image{"is cut off"};
    }
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    throw bad_image{std::string{"cannot be decoded: "} + message.data()};
  }

  /// Pads the input, because libjpeg-turbo uses its fast Huffman decoder only while several
  /// kilobytes remain.
  void pad_input() {
    std::fill_n(end_, buffer::slack, 0);
    end_[0] = marker;
    end_[1] = JPEG_EOI;
    jpeg_.src->bytes_in_buffer += buffer::slack;
  }

  /// The next byte that libjpeg will read.
  [[nodiscard]] std::uint8_t* position() const {
    return end_ + buffer::slack - jpeg_.src->bytes_in_buffer;
  }

  [[nodiscard]] int orientation() const {
    for (auto* saved = jpeg_.marker_list; saved != nullptr; saved = saved->next) {
      // XMP uses the same kind of segment.
      if (saved->data_length > 4 && std::memcmp(saved->data, "Exif", 4) == 0) {
        return exif_orientation({saved->data, saved->data_length});
      }
    }
    return 1;
  }

  void choose_output(const placement& where, const shape& wanted) {
    const J_COLOR_SPACE stored = jpeg_.jpeg_color_space;
    if (stored == JCS_GRAYSCALE || (stored == JCS_YCbCr && wanted.channels == 1)) {
      jpeg_.out_color_space = JCS_GRAYSCALE;
    } else {
      jpeg_.out_color_space = stored == JCS_CMYK || stored == JCS_YCCK ? JCS_CMYK : JCS_EXT_RGBX;
    }
    // Only the scales 1/2, 1/4 and 1/8 have SIMD code and average the pixels that they replace.
    const double allowed = allowed_reduction(where) / chroma_coarseness();
    jpeg_.scale_num = jpeg_.scale_denom = 1;
    while (jpeg_.scale_denom < DCTSIZE && 2 * jpeg_.scale_denom <= allowed) jpeg_.scale_denom *= 2;
    jpeg_.do_block_smoothing = FALSE;
  }

  /// How much coarser chroma is than luma after a reduced decode. libjpeg makes them equal only if
  /// chroma is subsampled equally both ways. In 4:2:2 chroma ends up half as fine, which its lower
  /// contrast partly hides.
  [[nodiscard]] double chroma_coarseness() const {
    constexpr double contrast = 0.85;
    double coarseness = 1;
    if (jpeg_.out_color_space == JCS_GRAYSCALE) return coarseness;
    for (const jpeg_component_info& each : components()) {
      const double across = 1.0 * jpeg_.max_h_samp_factor / each.h_samp_factor;
      const double down = 1.0 * jpeg_.max_v_samp_factor / each.v_samp_factor;
      coarseness = std::max(coarseness, contrast * std::max(across / down, down / across));
    }
    return coarseness;
  }

  [[nodiscard]] std::span<const jpeg_component_info> components() const {
    return {jpeg_.comp_info, static_cast<std::size_t>(jpeg_.num_components)};
  }

  /// Whether a progressive scan can be dropped. At 1/8 scale only a block's DC coefficient is used,
  /// unless the component is subsampled both ways.
  [[nodiscard]] bool is_unused(std::span<const std::uint8_t> scan_header) const {
    if (jpeg_.scale_denom != DCTSIZE) return false;
    // The marker, the length, one component and its tables, and the first coefficient.
    if (scan_header.size() != 10 || scan_header[4] != 1 || scan_header[7] == 0) return false;
    return std::ranges::all_of(components(), [&](const jpeg_component_info& each) {
      return each.component_id != scan_header[5] || each.h_samp_factor == jpeg_.max_h_samp_factor ||
             each.v_samp_factor == jpeg_.max_v_samp_factor;
    });
  }

  /// Removes unused scans, which are most of a progressive file and which libjpeg would still
  /// decode. Also detects a file that is cut off.
  void drop_unused_scans() {
    std::uint8_t* at = next_marker(position(), end_);
    std::uint8_t* kept = at;
    while (end_ - at >= 4 && at[1] != JPEG_EOI) {
      const std::ptrdiff_t length = std::min<std::ptrdiff_t>(2 + at[2] * 256 + at[3], end_ - at);
      std::uint8_t* const next = next_marker(at + length, end_);
      if (at[1] != start_of_scan || !is_unused({at, at + length})) {
        if (kept != at) std::memmove(kept, at, static_cast<std::size_t>(next - at));
        kept += next - at;
      }
      at = next;
    }
    if (end_ - at < 2 || at[1] != JPEG_EOI) throw bad_image{"is cut off"};
    kept[0] = marker;
    kept[1] = JPEG_EOI;
  }

  raster read_window(const placement& where, buffer& pixels) {
    const double step = jpeg_.scale_denom;
    const interval columns = needed(where.across, {static_cast<int>(jpeg_.output_width), 0, step});
    const interval rows = needed(where.down, {static_cast<int>(jpeg_.output_height), 0, step});
    // Two extra columns on each side, because chroma is interpolated from its neighbours.
    auto left = static_cast<JDIMENSION>(std::max(columns.first - 2, 0));
    auto width = std::min(static_cast<JDIMENSION>(columns.end + 2), jpeg_.output_width) - left;
    guarded([&] {
      jpeg_crop_scanline(&jpeg_, &left, &width);  // widens them to whole blocks
      if (rows.first > 0) jpeg_skip_scanlines(&jpeg_, static_cast<JDIMENSION>(rows.first));
    });

    const std::size_t stride = std::size_t{width} * static_cast<unsigned>(jpeg_.output_components);
    const auto window = pixels.take(stride * static_cast<std::size_t>(rows.size()));
    guarded([&] {
      for (std::size_t at = 0; at < window.size(); at += stride) {
        JSAMPROW row = window.data() + at;
        jpeg_read_scanlines(&jpeg_, &row, 1);
      }
      if (!has_end_marker_) read_rest(stride);
    });
    if (!has_end_marker_ && ends_in_filler()) throw bad_image{"is cut off"};
    if (jpeg_.out_color_space == JCS_CMYK) cmyk_to_rgb(window, jpeg_.saw_Adobe_marker != FALSE);
    return {where,
            {static_cast<int>(width), left * step, step},
            {rows.size(), rows.first * step, step},
            window.data(),
            jpeg_.output_components};
  }

  /// Decodes the rows below the crop, only to distinguish a truncated file from one with trailing
  /// data.
  void read_rest(std::size_t stride) {
    JSAMPARRAY row = jpeg_.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&jpeg_), JPOOL_IMAGE,
                                             static_cast<JDIMENSION>(stride), 1);
    while (jpeg_.output_scanline < jpeg_.output_height) jpeg_read_scanlines(&jpeg_, row, 1);
  }

  /// An interrupted download of a preallocated file ends in zeros, which decode as valid blocks.
  [[nodiscard]] bool ends_in_filler() {
    constexpr std::ptrdiff_t bit_buffer = 16;
    return jpeg_has_multiple_scans(&jpeg_) == FALSE && jpeg_.unread_marker == 0 &&
           end_ - position() > bit_buffer && next_marker(position(), end_) == end_;
  }

  std::span<std::uint8_t> encoded_;
  std::uint8_t* end_;
  bool has_end_marker_;  ///< The file ends with the end-of-image marker.
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf jump_target_{};
};

}  // namespace

raster decode_jpeg(std::span<std::uint8_t> encoded, const request& asked, buffer& pixels) {
  return jpeg_reader{encoded}.read(asked, pixels);
}

}  // namespace examples::images
