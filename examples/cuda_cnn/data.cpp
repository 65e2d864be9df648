#include "cuda_cnn/data.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "common/dataset.hpp"
#include "common/idx.hpp"
#include "cuda_cnn/kernels.hpp"

namespace cuda_cnn {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t longest_side = 4096;

/// The file's path, or empty if it is missing. Some archives have a dot before "idx".
fs::path find_file(const fs::path& folder, const std::string& part, const std::string& format) {
  for (const char* const ending : {"", ".gz"}) {
    for (const char joint : {'-', '.'}) {
      const fs::path file = folder / std::string{part}.append(1, joint).append(format) += ending;
      if (std::error_code unreadable; fs::is_regular_file(file, unreadable)) return file;
    }
  }
  return {};
}

fs::path require_file(const fs::path& folder, const std::string& part, const std::string& format) {
  if (fs::path file = find_file(folder, part, format); !file.empty()) return file;
  throw std::runtime_error{folder.string() + " has no " + part + '-' + format +
                           ", gzipped or not. --data takes the folder with all four files."};
}

fs::path find_fashion_mnist() {
  examples::data_roots roots = examples::default_data_roots();
  roots.searched.push_back(roots.downloads);
  for (const fs::path& root : roots.searched) {
    fs::path folder = root / "fashion-mnist";
    if (!find_file(folder, "train-labels", "idx1-ubyte").empty()) return folder;
  }
  throw std::runtime_error{
      "Fashion-MNIST is not on this machine. Install Debian's dataset-fashion-mnist, or put its "
      "four files from github.com/zalandoresearch/fashion-mnist in a folder, and give --data."};
}

void append(dataset& all, const std::string& part) {
  const fs::path image_file = require_file(all.folder, part + "-images", "idx3-ubyte");
  const fs::path label_file = require_file(all.folder, part + "-labels", "idx1-ubyte");
  const examples::idx_images images = examples::read_idx_images(image_file);
  const std::vector<std::uint8_t> labels = examples::read_idx_labels(label_file);
  const std::string sized = image_file.string() + " has images of " +
                            std::to_string(images.height) + 'x' + std::to_string(images.width);
  if (images.channels != 1) throw std::runtime_error{sized + " in colour. They must be grey."};
  if (std::max(images.height, images.width) > longest_side) {
    throw std::runtime_error{sized + ". A side may be at most " + std::to_string(longest_side)};
  }
  if (all.labels.empty()) {
    all.image = {static_cast<int>(images.height), static_cast<int>(images.width)};
  } else if (images.height != all.image.height || images.width != all.image.width) {
    throw std::runtime_error{sized + ", and the training images have another size."};
  }
  if (static_cast<std::size_t>(images.count) != labels.size()) {
    throw std::runtime_error{label_file.string() + " has " + std::to_string(labels.size()) +
                             " labels for " + std::to_string(images.count) + " images."};
  }
  all.classes = std::max(all.classes, 1 + *std::max_element(labels.begin(), labels.end()));
  if (all.classes > no_label) {
    throw std::runtime_error{label_file.string() + " has the label 255. Labels go up to 254."};
  }
  all.pixels.insert(all.pixels.end(), images.pixels.begin(), images.pixels.end());
  all.labels.insert(all.labels.end(), labels.begin(), labels.end());
}

}  // namespace

dataset load_dataset(fs::path folder) {
  dataset all;
  all.folder = folder.empty() ? find_fashion_mnist() : std::move(folder);
  if (!fs::is_directory(all.folder)) {
    throw std::runtime_error{"--data " + all.folder.string() + " is not a folder."};
  }
  append(all, "train");
  all.training = all.labels.size();
  append(all, "t10k");
  return all;
}

}  // namespace cuda_cnn
