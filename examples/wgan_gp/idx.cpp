#include "common/dataset.hpp"
#include "common/files.hpp"
#include "wgan_gp/images.hpp"

namespace wgan_gp {

namespace fs = std::filesystem;

std::string checksum_of(const images& all) {
  return examples::sha256(
      std::to_string(all.height) + "x" + std::to_string(all.width) +
      (all.channels == 1 ? " " : "x3 ") +
      examples::sha256({reinterpret_cast<const char*>(all.pixels.data()), all.pixels.size()}));
}

fs::path find_images(const fs::path& data, const std::string& mirror) {
  // The size and checksum are those of the publisher's file. Debian's copy has a different gzip
  // header.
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
  fs::path gzipped = folder / fashion_mnist.file;
  const fs::path plain = folder / gzipped.stem();
  if (fs::exists(gzipped)) return gzipped;
  return fs::exists(plain) ? plain : folder;
}

}  // namespace wgan_gp
