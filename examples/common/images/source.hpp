// Where images come from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/files.hpp"
#include "common/images/image.hpp"

namespace examples::images {

/// A list of at least one image, in an order that is the same on every machine. Thread-safe.
class source {
 public:
  source() = default;
  source(const source&) = delete;
  source& operator=(const source&) = delete;
  virtual ~source() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  /// The image's name, for messages.
  [[nodiscard]] virtual std::string name(std::size_t index) const = 0;
  /// Identifies the data in a checkpoint. It does not change when the data is moved.
  [[nodiscard]] virtual std::string checksum() const = 0;
  /// Throws bad_image if this image is bad, and another exception for a system error.
  [[nodiscard]] virtual raster read(std::size_t index, const request& asked,
                                    workspace& space) const = 0;

  /// The number of files or records that were left out because they are not images.
  [[nodiscard]] virtual std::size_t ignored() const { return 0; }

  /// The images' shape, if they are all in memory and have the same one.
  [[nodiscard]] virtual std::optional<shape> own_shape() const { return std::nullopt; }
  /// One image's bytes, if they are in memory in a batch's layout. Otherwise empty.
  [[nodiscard]] virtual std::span<const std::uint8_t> planes(std::size_t /*index*/) const {
    return {};
  }
};

/// The images in `folder` and below it, except in `left_out`. Throws if there is none.
[[nodiscard]] std::unique_ptr<source> open_folder(const std::filesystem::path& folder,
                                                  const std::filesystem::path& left_out = {});

/// Whether `path` is an LMDB database's file, or a folder with its data.mdb.
[[nodiscard]] bool is_lmdb(const std::filesystem::path& path);

/// Opens a database whose values are image files. No lock is taken, so nothing may write to the
/// database during the run. Throws if it is damaged or empty.
[[nodiscard]] std::unique_ptr<source> open_lmdb(const std::filesystem::path& path);

/// A running checksum of names and sizes, in constant memory.
class listing_checksum {
 public:
  void add(std::string_view name, std::uintmax_t size) {
    pending_.append(name).append(1, '\0').append(std::to_string(size)).append(1, '\0');
    if (pending_.size() > 65536) pending_ = sha256(pending_);
  }
  [[nodiscard]] std::string text() const { return sha256(pending_); }

 private:
  std::string pending_;
};

}  // namespace examples::images
