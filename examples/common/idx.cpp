#include "common/idx.hpp"

#include <unistd.h>
#ifndef REINS_WITHOUT_ZLIB
#include <zlib.h>
#endif

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

#include "common/files.hpp"

namespace examples {
namespace {

namespace fs = std::filesystem;

constexpr std::uint8_t unsigned_bytes = 0x08;

[[noreturn]] void refuse(const fs::path& file, const std::string& fault) {
  throw std::runtime_error{file.string() + " " + fault};
}

[[noreturn]] void cannot_read(const fs::path& file) {
  throw std::system_error{errno, std::generic_category(), "cannot read " + file.string()};
}

#ifdef REINS_WITHOUT_ZLIB
using stream = file_handle;

stream open_stream(const fs::path& file) { return stream{std::fopen(file.c_str(), "rb")}; }

bool is_gzipped(const stream& /*input*/) { return false; }

std::size_t read_block(const fs::path& file, const stream& input, void* to, std::size_t count) {
  const std::size_t done = std::fread(to, 1, count, input.get());
  if (std::ferror(input.get()) != 0) cannot_read(file);
  return done;
}
#else
// zlib passes a file that is not gzipped through unchanged.
using stream = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

stream open_stream(const fs::path& file) { return {gzopen(file.c_str(), "rb"), gzclose}; }

bool is_gzipped(const stream& input) { return gzdirect(input.get()) == 0; }

std::size_t read_block(const fs::path& file, const stream& input, void* to, std::size_t count) {
  const int done = gzread(input.get(), to, static_cast<unsigned>(count));
  int status = Z_OK;
  gzerror(input.get(), &status);
  if (status == Z_ERRNO) cannot_read(file);
  if (status == Z_BUF_ERROR) refuse(file, "is cut off: its gzip stream ends early. Copy it again.");
  if (status != Z_OK) refuse(file, "is corrupt: its gzip stream is damaged. Copy it again.");
  return static_cast<std::size_t>(done);
}
#endif

/// Checks the header before it reads the data, and reads no more than the header promises.
class idx_reader {
 public:
  explicit idx_reader(const fs::path& file) : file_{file}, stream_{open_stream(file)} {
    if (!stream_) cannot_read(file);
    const std::vector<std::uint8_t> start = read_header_field();
#ifdef REINS_WITHOUT_ZLIB
    if (start[0] == 0x1f && start[1] == 0x8b) {
      refuse(file, "is gzipped, and this program was built without zlib. Unpack it with gunzip.");
    }
#endif
    if (start[0] != 0 || start[1] != 0) refuse(file, "is not an IDX file.");
    if (start[2] != unsigned_bytes) {
      refuse(file,
             "holds IDX type " + std::to_string(start[2]) + ". It must be type 8, unsigned bytes.");
    }
    dimensions_ = start[3];
  }

  [[nodiscard]] int dimensions() const { return dimensions_; }

  /// The size of the next dimension.
  std::int64_t read_size() {
    std::int64_t value = 0;
    for (const std::uint8_t byte : read_header_field()) value = value * 256 + byte;
    return value;
  }

  /// The data that follows the header, which gave the sizes in `shape`.
  std::vector<std::uint8_t> read_data(const idx_images& shape, const std::string& promised) {
    if (std::min({shape.count, shape.height, shape.width}) == 0) {
      refuse(file_, "is empty: its header promises " + promised + ".");
    }
    // Divides, because the product of a damaged header's sizes can overflow.
    const auto items_in = [&](std::uintmax_t bytes) {
      return static_cast<std::int64_t>(bytes) / shape.height / shape.width / shape.channels;
    };
    const auto require_all_items = [&](std::uintmax_t bytes) {
      if (items_in(bytes) >= shape.count) return;
      refuse(file_, "is cut off: it holds " + std::to_string(items_in(bytes)) + " of its " +
                        promised + ". Copy it again.");
    };
    if (!is_gzipped(stream_) && fs::is_regular_file(file_)) {
      require_all_items(fs::file_size(file_) - 4 * static_cast<std::uintmax_t>(1 + dimensions_));
    }
    const auto memory = static_cast<std::uintmax_t>(::sysconf(_SC_PHYS_PAGES)) *
                        static_cast<std::uintmax_t>(::sysconf(_SC_PAGESIZE));
    if (items_in(memory) < shape.count) {
      refuse(file_, "promises " + promised + ", which is more than this machine's memory.");
    }
    std::vector<std::uint8_t> data =
        read(static_cast<std::size_t>(shape.count * shape.height * shape.width * shape.channels));
    require_all_items(data.size());
    if (!read(1).empty()) refuse(file_, "is corrupt: more bytes follow its " + promised + ".");
    return data;
  }

 private:
  /// The next `count` bytes, or fewer at the end. Memory grows only as data arrives.
  std::vector<std::uint8_t> read(std::size_t count) {
    constexpr std::size_t block = 1U << 20U;
    std::vector<std::uint8_t> bytes;
    for (std::size_t done = 0; done < count && done == bytes.size(); done += block) {
      bytes.resize(std::min(done + block, count));
      bytes.resize(done + read_block(file_, stream_, &bytes[done], bytes.size() - done));
    }
    return bytes;
  }

  std::vector<std::uint8_t> read_header_field() {
    std::vector<std::uint8_t> field = read(4);
    if (field.size() < 4) refuse(file_, "is cut off inside its header. Copy it again.");
    return field;
  }

  fs::path file_;
  stream stream_;
  int dimensions_ = 0;
};

}  // namespace

idx_images read_idx_images(const fs::path& file) {
  idx_reader reader{file};
  const bool colour = reader.dimensions() == 4;
  if (reader.dimensions() == 1) {
    refuse(file, "has one dimension, so it holds labels. Name the images' file.");
  }
  if (reader.dimensions() != 3 && !colour) {
    refuse(file, "has " + std::to_string(reader.dimensions()) +
                     " dimensions. Grey images have 3: count, height and width.");
  }
  idx_images images{reader.read_size(), reader.read_size(), reader.read_size(), {}};
  const std::int64_t channels = colour ? reader.read_size() : 1;
  if (channels != 1 && channels != 3) {
    refuse(file, "has 4 dimensions, of which the last is " + std::to_string(channels) +
                     ". Colour images are count x height x width x 3.");
  }
  images.channels = static_cast<int>(channels);
  images.pixels = reader.read_data(images, std::to_string(images.count) + " images of " +
                                               std::to_string(images.height) + "x" +
                                               std::to_string(images.width));
  return images;
}

std::vector<std::uint8_t> read_idx_labels(const fs::path& file) {
  idx_reader reader{file};
  if (reader.dimensions() == 3) {
    refuse(file, "has three dimensions, so it holds images, not labels.");
  }
  if (reader.dimensions() != 1) {
    refuse(file, "has " + std::to_string(reader.dimensions()) + " dimensions. Labels have 1.");
  }
  const std::int64_t count = reader.read_size();
  return reader.read_data({count, 1, 1, {}}, std::to_string(count) + " labels");
}

}  // namespace examples
