#include <png.h>
#include <zlib.h>

#include "scratch.hpp"
#include "support/catch.hpp"
#include "wgan_gp/grid.hpp"

namespace {

using namespace std::string_literals;

// Two images of one row and three columns.
const std::string two_images = "\0\0\x08\x03\0\0\0\2\0\0\0\1\0\0\0\3\1\2\3\4\5\xFF"s;

std::string gzipped(const std::string& bytes) {
  const scratch disk;
  const auto file = disk.path() / "gz";
  gzFile stream = gzopen(file.c_str(), "wb");
  gzwrite(stream, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(stream);
  return read_file(file);
}

std::string fault_of(const std::string& bytes) {
  const scratch disk;
  return error_of([&] { return examples::read_idx_images(disk.write("mine.idx", bytes)); });
}

std::string changed(std::string bytes, std::size_t offset, const std::string& replacement) {
  return bytes.replace(offset, replacement.size(), replacement);
}

}  // namespace

TEST_CASE("an IDX file reads the same gzipped or not") {
  const scratch disk;
  const auto read = examples::read_idx_images(
      disk.write("file", GENERATE(as<std::string>{}, two_images, gzipped(two_images))));
  CHECK(read.count == 2);
  CHECK(read.height == 1);
  CHECK(read.width == 3);
  CHECK(read.pixels == std::vector<std::uint8_t>{1, 2, 3, 4, 5, 255});
}

TEST_CASE("an IDX file cut off at any byte is named") {
  const std::string whole = GENERATE(as<std::string>{}, two_images, gzipped(two_images));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const std::string fault = fault_of(whole.substr(0, size));
    CAPTURE(size, fault);
    CHECK(mentions(fault, "mine.idx is cut off"));
  }
}

TEST_CASE("a file that is not IDX images is named with its fault") {
  const std::string packed = gzipped(two_images);
  const auto [bytes, expected] = GENERATE_COPY(table<std::string, std::string>({
      {"<html>Not found</html>", "mine.idx is not an IDX file"},
      {changed(two_images, 3, "\1"), "it holds labels"},
      {changed(two_images, 3, "\4"), "has 4 dimensions"},
      {changed(two_images, 2, "\x0D"), "holds IDX type 13"},
      {changed(two_images, 11, "\0"s), "is empty"},
      {changed(two_images, 4, std::string(12, '\xFF')), "holds 0 of its 4294967295 images"},
      {gzipped(changed(two_images, 4, std::string(12, '\xFF'))), "than this machine's memory"},
      {gzipped(two_images + std::string(1U << 20U, '\0')), "more bytes follow its 2 images"},
      {two_images + "xy", "more bytes follow its 2 images"},
      {changed(packed, packed.size() - 8, "\0\0\0\0"s), "mine.idx is corrupt"},
  }));
  const std::string fault = fault_of(bytes);
  CAPTURE(fault);
  CHECK(mentions(fault, expected));
}

TEST_CASE("a grid holds each image's pixels in its place") {
  const scratch disk;
  const auto file = disk.path() / "grid.png";
  wgan_gp::write_grid(file, wgan_gp::images{3, 1, 2, {1, 2, 3, 4, 5, 6}}, 2);

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  REQUIRE(png_image_begin_read_from_file(&image, file.c_str()) != 0);
  REQUIRE(image.width == 10);
  REQUIRE(image.height == 8);
  std::vector<std::uint8_t> read(80);
  REQUIRE(png_image_finish_read(&image, nullptr, read.data(), 0, nullptr) != 0);
  CHECK(std::vector{read[22], read[23], read[26], read[27], read[52], read[53]} ==
        std::vector<std::uint8_t>{1, 2, 3, 4, 5, 6});
}
