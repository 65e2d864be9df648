#include <png.h>

#include <algorithm>
#include <new>
#include <string>

#include "common/images/codecs.hpp"
#include "common/images/geometry.hpp"

namespace examples::images {
namespace {

class png_reader {
 public:
  explicit png_reader(std::span<const std::uint8_t> encoded)
      : unread_{encoded},
        png_{png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr)},
        info_{png_create_info_struct(png_)} {}
  png_reader(const png_reader&) = delete;
  png_reader& operator=(const png_reader&) = delete;
  ~png_reader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  raster read(const request& asked, buffer& pixels) {
    if (info_ == nullptr) throw std::bad_alloc{};
    guarded([&] {
      png_set_error_fn(png_, this, stop, [](png_structp, png_const_charp) {});
      png_set_read_fn(png_, this, supply);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // `place` checks the size
      png_read_info(png_, info_);
    });
    const auto width = static_cast<int>(png_get_image_width(png_, info_));
    const auto height = static_cast<int>(png_get_image_height(png_, info_));
    static_cast<void>(place(width, height, 1, asked));

    int passes = 1;
    guarded([&] {
      png_set_expand(png_);  // a palette, and fewer than 8 bits
      png_set_scale_16(png_);
      png_set_strip_alpha(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const std::size_t stride = png_get_rowbytes(png_, info_);
    const auto image = pixels.take(stride * static_cast<std::size_t>(height));
    guarded([&] {
      for (int pass = 0; pass < passes; ++pass) {
        for (std::size_t at = 0; at < image.size(); at += stride) {
          png_read_row(png_, image.data() + at, nullptr);
        }
      }
    });
    // EXIF data may follow the pixels. The pixels are complete, so errors after them are ignored.
    static_cast<void>(runs_without_jump(jump_target_, [&] { png_read_end(png_, info_); }));
    return {place(width, height, orientation(), asked),
            {width},
            {height},
            image.data(),
            png_get_channels(png_, info_)};
  }

 private:
  static void stop(png_structp png, png_const_charp message) {
    auto& reader = *static_cast<png_reader*>(png_get_error_ptr(png));
    reader.fault_.assign("cannot be decoded: ").append(message);
    jump_to(reader.jump_target_);
  }

  static void supply(png_structp png, png_bytep to, std::size_t count) {
    auto& reader = *static_cast<png_reader*>(png_get_io_ptr(png));
    if (count > reader.unread_.size()) {
      reader.fault_ = "is cut off";
      jump_to(reader.jump_target_);
    }
    std::copy_n(reader.unread_.data(), count, to);
    reader.unread_ = reader.unread_.subspan(count);
  }

  template <class Calls>
  void guarded(Calls calls) {
    if (!runs_without_jump(jump_target_, calls)) throw bad_image{fault_};
  }

  [[nodiscard]] int orientation() const {
    png_uint_32 size = 0;
    png_bytep block = nullptr;
    png_get_eXIf_1(png_, info_, &size, &block);
    return exif_orientation({block, size});
  }

  std::span<const std::uint8_t> unread_;
  png_structp png_;
  png_infop info_;
  std::string fault_;
  std::jmp_buf jump_target_{};
};

}  // namespace

raster decode_png(std::span<std::uint8_t> encoded, const request& asked, buffer& pixels) {
  return png_reader{encoded}.read(asked, pixels);
}

}  // namespace examples::images
