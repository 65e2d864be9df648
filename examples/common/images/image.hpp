// What the stages of the image pipeline pass to each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace examples::images {

/// The shape of an image in a batch, which is stored channel by channel and then row by row.
struct shape {
  int channels = 3;  ///< 1 or 3.
  int height = 64;
  int width = 64;

  [[nodiscard]] std::size_t plane() const {
    return static_cast<std::size_t>(height) * static_cast<std::size_t>(width);
  }
  [[nodiscard]] std::size_t values() const { return plane() * static_cast<std::size_t>(channels); }
  /// "48x64", the height first.
  [[nodiscard]] std::string size_text() const {
    return std::to_string(height) + 'x' + std::to_string(width);
  }
  bool operator==(const shape&) const = default;
};

inline constexpr std::uint64_t default_max_pixels = 128'000'000;

struct request {
  shape wanted;
  std::uint64_t max_pixels = default_max_pixels;
};

/// An error in one image, which is then skipped. The message follows the image's name: "is cut
/// off".
class bad_image : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Storage that is reused between images. `slack` bytes after the end may also be read and written.
class buffer {
 public:
  static constexpr std::size_t slack = 8192;

  /// The contents are unspecified.
  std::span<std::uint8_t> take(std::size_t size) {
    if (bytes_.size() < size + slack) {
      bytes_ = std::vector<std::uint8_t>();  // Free the old storage first.
      bytes_.resize(size + slack);
    }
    return {bytes_.data(), size};
  }

  /// Frees large storage, so that one huge image does not hold memory for the rest of the run.
  void release_if_large() {
    if (bytes_.size() > std::size_t{32} << 20U) bytes_ = std::vector<std::uint8_t>();
  }

 private:
  std::vector<std::uint8_t> bytes_;
};

/// Each thread has its own.
struct workspace {
  buffer encoded;
  buffer pixels;
};

/// How one axis of a stored image becomes an axis of the result: `stored` pixels are resized to
/// `resized`, of which `kept` are taken from `offset` on.
struct axis {
  std::int64_t stored;
  std::int64_t resized;
  std::int64_t offset;
  int kept;
  bool mirrored;  ///< `offset` counts from the far end.

  [[nodiscard]] double scale() const {
    return static_cast<double>(stored) / static_cast<double>(resized);
  }
  bool operator==(const axis&) const = default;
};

struct placement {
  axis across;
  axis down;
  bool transposed;  ///< Stored rows become the result's columns.
};

/// Where decoded pixels lie on a stored axis: the i-th is the mean of `step` stored pixels, from
/// `origin + i * step` on.
struct sampling {
  int count;
  double origin = 0;
  double step = 1;

  bool operator==(const sampling&) const = default;
};

/// The decoded part of an image. The pixels lie in a `buffer`, row after row.
struct raster {
  placement place;
  sampling columns;
  sampling rows;
  const std::uint8_t* pixels;
  int pixel_bytes;  ///< 1 for grey, 3 for RGB, 4 for RGB and a byte to ignore.
};

}  // namespace examples::images
