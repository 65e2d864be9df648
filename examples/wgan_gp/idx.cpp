#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include "common/dataset.hpp"
#include "common/files.hpp"
#include "wgan_gp/images.hpp"

namespace wgan_gp {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t header_size = 16;
constexpr std::uint8_t unsigned_bytes = 0x08;

[[noreturn]] void refuse(const fs::path& file, const std::string& fault) {
  throw std::runtime_error{file.string() + " " + fault};
}

// zlib passes a file that is not gzipped through unchanged.
std::vector<std::uint8_t> read_inflated(const fs::path& file) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream{gzopen(file.c_str(), "rb"), gzclose};
  std::vector<std::uint8_t> bytes;
  int status = Z_ERRNO;
  if (stream) {
    std::vector<std::uint8_t> block(1U << 20U);
    int count = 0;
    while ((count = gzread(stream.get(), block.data(), static_cast<unsigned>(block.size()))) > 0) {
      bytes.insert(bytes.end(), block.begin(), block.begin() + count);
    }
    gzerror(stream.get(), &status);
  }
  if (status == Z_ERRNO) {
    throw std::system_error{errno, std::generic_category(), "cannot read " + file.string()};
  }
  if (status == Z_BUF_ERROR) refuse(file, "is cut off: its gzip stream ends early. Copy it again.");
  if (status != Z_OK) refuse(file, "is corrupt: its gzip stream is damaged. Copy it again.");
  return bytes;
}

std::int64_t big_endian(const std::vector<std::uint8_t>& bytes, std::size_t offset) {
  std::int64_t value = 0;
  for (std::size_t i = 0; i < 4; ++i) value = value * 256 + bytes[offset + i];
  return value;
}

void check_header(const fs::path& file, const std::vector<std::uint8_t>& bytes) {
  if (bytes.size() >= 4) {
    if (bytes[0] != 0 || bytes[1] != 0) refuse(file, "is not an IDX file.");
    if (bytes[2] != unsigned_bytes) {
      refuse(file, "holds IDX type " + std::to_string(bytes[2]) +
                       ". Images must be type 8, unsigned bytes.");
    }
    if (bytes[3] == 1)
      refuse(file, "has one dimension, so it holds labels. Name the images' file.");
    if (bytes[3] != 3) {
      refuse(file, "has " + std::to_string(bytes[3]) +
                       " dimensions. Grey images have 3: count, height and width.");
    }
  }
  if (bytes.size() < header_size) refuse(file, "is cut off inside its header. Copy it again.");
}

}  // namespace

std::string images::checksum() const {
  return examples::sha256(
      std::to_string(height) + "x" + std::to_string(width) + " " +
      examples::sha256({reinterpret_cast<const char*>(pixels.data()), pixels.size()}));
}

fs::path find_images(const fs::path& data, const std::string& mirror) {
  // The size and checksum are of the publisher's file. Debian's has another gzip header.
  const examples::dataset fashion_mnist{
      "fashion-mnist",
      "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
      "train-images-idx3-ubyte.gz",
      26421880,
      "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
      {}};
  if (!data.empty() && !fs::is_directory(data)) return data;
  const fs::path folder =
      data.empty() ? find_or_download(fashion_mnist, examples::default_data_roots(), mirror) : data;
  const fs::path gzipped = folder / fashion_mnist.file;
  const fs::path plain = folder / gzipped.stem();
  return !fs::exists(gzipped) && fs::exists(plain) ? plain : gzipped;
}

images read_idx(const fs::path& file) {
  std::vector<std::uint8_t> bytes = read_inflated(file);
  check_header(file, bytes);
  images read{big_endian(bytes, 4), big_endian(bytes, 8), big_endian(bytes, 12), {}};
  const std::string promised = std::to_string(read.count) + " images of " +
                               std::to_string(read.height) + "x" + std::to_string(read.width);
  if (std::min({read.count, read.height, read.width}) == 0) {
    refuse(file, "is empty: its header promises " + promised + ".");
  }

  // Dividing, because the product of a damaged header's numbers can overflow.
  const auto present = static_cast<std::int64_t>(bytes.size() - header_size);
  const std::int64_t whole = present / read.height / read.width;
  if (whole < read.count) {
    refuse(file, "is cut off: it holds " + std::to_string(whole) + " of its " + promised +
                     ". Copy it again.");
  }
  if (const std::int64_t extra = present - read.count * read.height * read.width; extra > 0) {
    refuse(file, "is corrupt: " + std::to_string(extra) + " bytes follow its " + promised + ".");
  }
  bytes.erase(bytes.begin(), bytes.begin() + header_size);
  read.pixels = std::move(bytes);
  return read;
}

}  // namespace wgan_gp
