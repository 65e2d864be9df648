#include <array>
#include <deque>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "common/images/decode.hpp"
#include "common/images/input_file.hpp"
#include "common/images/lmdb_index.hpp"
#include "common/images/source.hpp"

namespace examples::images {
namespace {

namespace fs = std::filesystem;

// No image file is shorter. Shorter records are labels, or metadata such as "length".
constexpr std::size_t smallest_image = 26;

fs::path data_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable) ? path / "data.mdb" : path;
}

/// Lists the records once. Threads then read the images straight from the file, without LMDB.
class lmdb_source final : public source {
 public:
  explicit lmdb_source(const fs::path& path) : file_{data_file(path)} {
    list_lmdb_records(file_, [this](const lmdb_record& record, std::string_view key) {
      if (record.value_size < smallest_image) {
        ++ignored_;
        return;
      }
      checksum_.add(key, record.value_size);
      records_.push_back(record);
    });
    if (records_.empty()) {
      throw std::runtime_error{
          file_.string() + " holds no images" +
          (ignored_ > 0 ? ", and " + std::to_string(ignored_) + " other records" : "") +
          ". Looked in its main database for values that are JPEG, PNG or WebP files"};
    }
    input_.emplace(file_.string());
  }

  [[nodiscard]] std::size_t size() const override { return records_.size(); }
  [[nodiscard]] std::size_t ignored() const override { return ignored_; }
  [[nodiscard]] std::string checksum() const override { return checksum_.text(); }

  [[nodiscard]] std::string name(std::size_t index) const override {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = file_.string() + ", key ";
    std::vector<std::uint8_t> key(records_[index].key_size);
    for (const unsigned byte : input_->read(key, records_[index].key_offset)) {
      if (byte >= ' ' && byte <= '~') {
        text += static_cast<char>(byte);
      } else {
        text += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
      }
    }
    return text + ',';
  }

  [[nodiscard]] raster read(std::size_t index, const request& asked,
                            workspace& space) const override {
    const lmdb_record& record = records_[index];
    require_size_within_limit(record.value_size, asked);
    return decode(input_->read(space.encoded.take(record.value_size), record.value_offset), asked,
                  space.pixels);
  }

 private:
  fs::path file_;
  std::optional<input_file> input_;
  std::deque<lmdb_record> records_;
  std::size_t ignored_ = 0;
  listing_checksum checksum_;
};

}  // namespace

bool is_lmdb(const fs::path& path) {
  const fs::path file = data_file(path);
  std::error_code unreadable;
  if (!fs::is_regular_file(file, unreadable)) return false;
  if (file.extension() == ".mdb") return true;
  // LMDB's magic number follows the first page's header.
  std::array<std::uint32_t, 5> start{};
  std::ifstream{file, std::ios::binary}.read(reinterpret_cast<char*>(start.data()), sizeof start);
  return start.back() == 0xBEEFC0DE;
}

std::unique_ptr<source> open_lmdb(const fs::path& path) {
  return std::make_unique<lmdb_source>(path);
}

}  // namespace examples::images
