#include "wgan_gp/data.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <utility>

#include "common/dataset.hpp"
#include "common/idx.hpp"
#include "common/images/decode.hpp"
#include "common/images/geometry.hpp"

namespace wgan_gp {
namespace {

namespace fs = std::filesystem;
namespace pipeline = examples::images;

class idx_source final : public pipeline::source {
 public:
  explicit idx_source(const fs::path& file)
      : file_{file},
        images_{examples::read_idx_images(file)},
        shape_{images_.channels, static_cast<int>(images_.height),
               static_cast<int>(images_.width)} {}

  [[nodiscard]] std::size_t size() const override {
    return static_cast<std::size_t>(images_.count);
  }
  [[nodiscard]] std::optional<pipeline::shape> own_shape() const override { return shape_; }

  /// It does not depend on how the file was compressed.
  [[nodiscard]] std::string checksum() const override {
    const std::string_view pixels{reinterpret_cast<const char*>(images_.pixels.data()),
                                  images_.pixels.size()};
    return examples::sha256(shape_.size_text() + (shape_.channels == 1 ? " " : "x3 ") +
                            examples::sha256(pixels));
  }

  [[nodiscard]] std::string name(std::size_t index) const override {
    return file_.string() + ", image " + std::to_string(index) + ',';
  }

  [[nodiscard]] std::span<const std::uint8_t> planes(std::size_t index) const override {
    return shape_.channels == 1 ? bytes_of(index) : std::span<const std::uint8_t>{};
  }

  [[nodiscard]] pipeline::raster read(std::size_t index, const pipeline::request& asked,
                                      pipeline::workspace& space) const override {
    const pipeline::placement where = pipeline::place(shape_.width, shape_.height, 1, asked);
    const auto pixels = space.pixels.take(shape_.values());
    std::ranges::copy(bytes_of(index), pixels.begin());
    return {where, {shape_.width}, {shape_.height}, pixels.data(), shape_.channels};
  }

 private:
  [[nodiscard]] std::span<const std::uint8_t> bytes_of(std::size_t index) const {
    return std::span{images_.pixels}.subspan(index * shape_.values(), shape_.values());
  }

  fs::path file_;
  examples::idx_images images_;
  pipeline::shape shape_;
};

/// The path to read: `data` itself, or Fashion-MNIST's file if `data` is a folder that holds it.
/// If `data` is empty, finds or downloads Fashion-MNIST.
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

/// Gives a clearer error than "is not an IDX file" when --data names one image or an archive.
void refuse_image_or_archive(const fs::path& file) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent)) return;  // a pipe can be read only once
  std::array<std::uint8_t, pipeline::signature_size> start{};
  std::ifstream{file, std::ios::binary}.read(reinterpret_cast<char*>(start.data()), start.size());
  if (start[0] == 0 && start[1] == 0) return;  // IDX, whatever its name
  if (pipeline::can_decode(start)) {
    throw std::runtime_error{file.string() + " is one image. Give --data a folder of them."};
  }
  const fs::path kind = (file.extension() == ".gz" ? file.stem() : file).extension();
  if (kind == ".zip" || kind == ".tar" || kind == ".tgz") {
    throw std::runtime_error{file.string() +
                             " is an archive. Unpack it, and give --data the folder."};
  }
}

std::unique_ptr<pipeline::source> open(const fs::path& path, const fs::path& out) {
  if (pipeline::is_lmdb(path)) return pipeline::open_lmdb(path);
  if (!fs::is_directory(path)) {
    refuse_image_or_archive(path);
    return std::make_unique<idx_source>(path);
  }
  // The samples that a run writes must not become its data when it resumes.
  std::error_code absent;
  if (fs::equivalent(path, out, absent)) {
    throw std::runtime_error{"--out is the folder of --data, so samples would be mixed with " +
                             path.string() + "'s images. Choose another."};
  }
  return pipeline::open_folder(path, out);
}

pipeline::request request_for(const image_options& flags, const pipeline::source& from) {
  pipeline::shape wanted = from.own_shape().value_or(pipeline::shape{});
  wanted.channels = flags.channels.value_or(wanted.channels);
  if (flags.size) wanted = {wanted.channels, flags.size->height, flags.size->width};
  return {wanted, flags.max_pixels};
}

/// The cache's size limit. `needed` is the size of all images together.
std::uint64_t cache_bytes(const image_options& flags, std::uint64_t needed) {
  if (flags.no_cache) return 0;
  // An arena's default limit is the machine's memory, or the cgroup's.
  const std::uint64_t memory = reins::arena<reins::host_memory, reins::on_demand>{}.stats().limit;
  if (!flags.cache) return std::min(std::uint64_t{1} << 30U, memory / 4);
  const std::uint64_t limit = flags.cache->of(memory);
  if (std::min(limit, needed) > memory) {
    throw std::runtime_error{"--cache " + flags.cache->text() + " would fill more than the " +
                             reins::size_text(memory) + " of memory that there is. Lower it."};
  }
  return limit;
}

}  // namespace

training_data::training_data(const options& args)
    : args_{args}, path_{find_images(args.data, args.mirror)} {
  std::unique_ptr<pipeline::source> source = open(path_, args.out);
  const pipeline::request asked = request_for(args.images, *source);
  const std::uint64_t cache =
      args.inspect ? 0 : cache_bytes(args.images, source->size() * asked.wanted.values());
  loader_ = std::make_unique<pipeline::loader>(std::move(source), asked, cache);
  loader_->require_a_good_image();
}

// An IDX file at its own shape adds no suffix and no settings. Saved checkpoints depend on that.
std::string training_data::checksum() const {
  const pipeline::source& source = loader_->images();
  return source.checksum() + (source.own_shape() && is_reshaped() ? " reshaped" : "");
}

nlohmann::json training_data::settings() const {
  if (!is_reshaped()) return nlohmann::json::object();
  return {{"--image-size", shape().size_text()}, {"--channels", shape().channels}};
}

pipeline::loading training_data::how_to_load(bool waits) const {
  // Copying a batch takes less time than waking a thread.
  if (args_.cpu.stock || !loader_->transforms()) return pipeline::loading::serial;
  // When LibTorch computes on the CPU it uses the whole budget, so the pool runs only between
  // steps.
  return waits ? pipeline::loading::ahead : pipeline::loading::on_demand;
}

pipeline::batches training_data::batches_from(std::int64_t step, bool waits) {
  const std::int64_t steps_per_epoch = count() / args_.batch;
  const std::int64_t epochs =
      std::min(args_.epochs, std::numeric_limits<std::int64_t>::max() / steps_per_epoch);
  return {*loader_,
          {args_.seed, static_cast<std::size_t>(args_.batch), step, epochs * steps_per_epoch},
          how_to_load(waits)};
}

std::string training_data::description() const {
  std::string text = std::to_string(count()) + " images of " + shape().size_text() +
                     (shape().channels == 3 ? " in colour" : "") + " from " + path_.string() + '\n';
  if (const std::size_t others = loader_->images().ignored(); others > 0) {
    text += "left out as not images: " + std::to_string(others) + '\n';
  }
  if (const std::size_t kept = loader_->cache_capacity(); kept > 0) {
    text += "the cache keeps " + (kept == loader_->size() ? "all" : std::to_string(kept)) +
            " of them, in " + reins::size_text(kept * shape().values()) + '\n';
  }
  return text;
}

std::string training_data::check_all() {
  if (!loader_->transforms()) return {};
  pipeline::check_images(*loader_, how_to_load(false));
  std::string text;
  for (const std::string& line : closing_lines()) text += line + '\n';
  return text.empty() ? "every image can be used\n" : text;
}

std::vector<std::string> training_data::take_skipped() {
  std::vector<std::string> lines = loader_->take_faults();
  std::ranges::sort(lines);
  for (std::string& line : lines) line.insert(0, "skipped: ");
  return lines;
}

std::vector<std::string> training_data::closing_lines() {
  std::vector<std::string> lines = take_skipped();
  if (const std::size_t skipped = loader_->skipped(); skipped > 0) {
    lines.push_back("skipped " + std::to_string(skipped) + " of " + std::to_string(count()) +
                    " images; others take their places in the batches");
  }
  return lines;
}

}  // namespace wgan_gp
