#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <new>
#include <vector>

#include "common/images/codecs.hpp"

namespace examples::images {

int exif_orientation(std::span<const std::uint8_t> block) {
  constexpr int upright = 1;
  if (block.empty()) return upright;
  // libexif expects the "Exif\0\0" prefix that the block has in a JPEG file.
  std::vector<std::uint8_t> prefixed{'E', 'x', 'i', 'f', 0, 0};
  if (block.front() == prefixed.front()) prefixed.clear();
  std::ranges::copy(block, std::back_inserter(prefixed));

  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif{exif_data_new(), exif_data_unref};
  if (!exif) throw std::bad_alloc{};
  exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(exif.get(), prefixed.data(), static_cast<unsigned>(prefixed.size()));
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr) return upright;

  const ExifByteOrder order = exif_data_get_byte_order(exif.get());
  ExifLong value = 0;
  if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
    value = exif_get_short(entry->data, order);
  } else if (entry->format == EXIF_FORMAT_LONG && entry->size >= 4) {
    value = exif_get_long(entry->data, order);
  }
  return value >= 1 && value <= 8 ? static_cast<int>(value) : upright;
}

}  // namespace examples::images
