#include "common/images/decode.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include "common/images/codecs.hpp"

namespace examples::images {
namespace {

using namespace std::string_view_literals;

struct format {
  std::string_view name;
  std::size_t offset;
  std::string_view signature;
  decltype(&decode_jpeg) decoder = nullptr;
};

// Formats without a decoder are listed so that the error can name them.
constexpr format formats[] = {
    {"JPEG", 0, "\xFF\xD8\xFF", decode_jpeg},
    {"PNG", 0, "\x89PNG", decode_png},
    {"WebP", 8, "WEBP", decode_webp},
    {"GIF", 0, "GIF8"},
    {"BMP", 0, "BM"},
    {"TIFF", 0, "II*\0"sv},
    {"TIFF", 0, "MM\0*"sv},
    {"HEIC", 4, "ftyphei"},
    {"AVIF", 4, "ftypavi"},
};

const format* format_of(std::span<const std::uint8_t> start) {
  const std::string_view text{reinterpret_cast<const char*>(start.data()), start.size()};
  const format* found = std::ranges::find_if(formats, [&](const format& each) {
    return text.size() >= each.offset && text.substr(each.offset).starts_with(each.signature);
  });
  return found == std::end(formats) ? nullptr : found;
}

}  // namespace

bool can_decode(std::span<const std::uint8_t> start) {
  const format* found = format_of(start);
  return found != nullptr && found->decoder != nullptr;
}

void require_decodable(std::span<const std::uint8_t> start) {
  if (can_decode(start)) return;
  if (start.empty()) throw bad_image{"is empty"};
  const format* found = format_of(start);
  if (found == nullptr) throw bad_image{"is not a JPEG, PNG or WebP image"};
  throw bad_image{"is in " + std::string{found->name} + " format. Convert it to JPEG, PNG or WebP"};
}

void require_size_within_limit(std::uint64_t bytes, const request& asked) {
  const std::uint64_t pixels = std::max(asked.max_pixels, default_max_pixels);
  if (bytes / 2 <= pixels) return;
  throw bad_image{"is " + std::to_string(bytes) + " bytes long, over the limit of " +
                  std::to_string(2 * pixels) + ". Raise --max-pixels to half its size to use it"};
}

raster decode(std::span<std::uint8_t> encoded, const request& asked, buffer& pixels) {
  require_decodable(encoded);
  return format_of(encoded)->decoder(encoded, asked, pixels);
}

}  // namespace examples::images
