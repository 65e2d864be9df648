#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "common/images/decode.hpp"
#include "common/images/input_file.hpp"
#include "common/images/source.hpp"

namespace examples::images {
namespace {

namespace fs = std::filesystem;

// The formats after .webp have no decoder. They are listed so that such a file is reported as
// skipped.
constexpr std::string_view image_extensions[] = {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png",  ".webp", ".bmp",  ".gif",
    ".tif", ".tiff", ".ppm", ".pgm",  ".heic", ".heif", ".avif", ".jxl"};

bool has_image_extension(const fs::path& file) {
  std::string extension = file.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::find(image_extensions, extension) != std::end(image_extensions);
}

/// Hidden files, including AppleDouble files, and the metadata folders of macOS and Synology.
bool is_hidden(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

bool begins_as_an_image(const fs::path& file) try {
  std::array<std::uint8_t, signature_size> start{};
  return can_decode(input_file{file.string()}.read(start));
} catch (const bad_image&) {
  return false;
}

/// Each file costs its name plus 9 bytes: names are packed into blocks, and each folder's path is
/// stored once.
class folder_source final : public source {
 public:
  folder_source(fs::path root, const fs::path& left_out) : root_{std::move(root)} {
    identities seen;
    first_visit(root_, seen);
    first_visit(left_out, seen);
    // Linked folders are walked after the real ones, so that an image is listed under its real
    // name.
    std::deque<fs::path> waiting{""};
    for (; !waiting.empty(); waiting.pop_front()) walk(waiting.front(), seen, waiting);
    if (files_.empty() && !database_.empty()) {
      throw std::runtime_error{
          root_.string() +
          " holds no images, but has an LMDB database below it. Name that folder: " +
          database_.string()};
    }
    if (files_.empty()) {
      throw std::runtime_error{
          root_.string() + " holds no images" +
          (ignored_ > 0 ? ", and " + std::to_string(ignored_) + " other files" : "") +
          ". Looked there and in its subfolders for JPEG, PNG and WebP files, by extension (.jpg, "
          ".jpeg, .png, .webp) and by content"};
    }
  }

  [[nodiscard]] std::size_t size() const override { return files_.size(); }
  [[nodiscard]] std::size_t ignored() const override { return ignored_; }
  [[nodiscard]] std::string checksum() const override { return checksum_.text(); }

  [[nodiscard]] std::string name(std::size_t index) const override {
    const auto after = std::ranges::upper_bound(folders_, index, {}, &folder::first_file);
    return std::prev(after)->prefix + files_[index];
  }

  [[nodiscard]] raster read(std::size_t index, const request& asked,
                            workspace& space) const override {
    const input_file file{name(index)};
    const std::size_t size = file.size();
    // Check a large file's signature first: it may be a video with an image's extension.
    if (size > std::size_t{16} << 20U) {
      require_decodable(file.read(space.encoded.take(signature_size)));
    }
    require_size_within_limit(size, asked);
    return decode(file.read(space.encoded.take(size)), asked, space.pixels);
  }

 private:
  using identities = std::set<std::pair<dev_t, ino_t>>;

  struct folder {
    std::string prefix;
    std::size_t first_file;
  };

  static bool first_visit(const fs::path& path, identities& seen) {
    struct stat status{};
    return ::stat(path.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second;
  }

  const char* keep(const std::string& name) {
    constexpr std::size_t block = 65536;
    if (names_.empty() || names_.back().size() + name.size() >= block) {
      names_.emplace_back().reserve(block);
    }
    std::string& names = names_.back();
    names.append(name.c_str(), name.size() + 1);
    return names.data() + names.size() - name.size() - 1;
  }

  void walk(const fs::path& relative, identities& seen, std::deque<fs::path>& waiting) {
    const fs::path here = root_ / relative;
    if (!relative.empty() && !first_visit(here, seen)) return;
    const std::size_t first = files_.size();
    std::set<std::string> subfolders;
    std::error_code error;
    for (fs::directory_iterator entry{here, error}, end; entry != end; entry.increment(error)) {
      const std::string name = entry->path().filename().string();
      std::error_code dangling;
      if (entry->is_directory(dangling)) {
        if (!is_hidden(name)) subfolders.insert(name);
      } else if (!is_hidden(name) && is_image(*entry)) {
        files_.push_back(keep(name));
      } else {
        if (name == "data.mdb" && database_.empty()) database_ = here;
        ++ignored_;
      }
    }
    // Only root may read a disk's lost+found.
    if (error && relative != "lost+found") {
      throw std::system_error{error, "cannot list " + here.string()};
    }
    if (files_.size() > first) finish_folder(relative, first);

    for (const std::string& name : subfolders) {
      if (fs::is_symlink(here / name)) {
        waiting.push_back(relative / name);
      } else {
        walk(relative / name, seen, waiting);
      }
    }
  }

  /// A dangling link with an image's extension is listed, and is reported when it is read.
  static bool is_image(const fs::directory_entry& entry) {
    std::error_code dangling;
    if (!entry.is_regular_file(dangling)) return dangling && has_image_extension(entry.path());
    return has_image_extension(entry.path()) || begins_as_an_image(entry.path());
  }

  void finish_folder(const fs::path& relative, std::size_t first) {
    const std::string& prefix =
        folders_.emplace_back(folder{(root_ / relative / "").string(), first}).prefix;
    const auto own = files_.begin() + static_cast<std::ptrdiff_t>(first);
    std::sort(own, files_.end(), std::less<std::string_view>{});
    std::for_each(own, files_.end(), [&](const char* name) {
      std::error_code dangling;
      checksum_.add((relative / name).generic_string(), fs::file_size(prefix + name, dangling));
    });
  }

  fs::path root_;
  fs::path database_;  ///< The first folder with a data.mdb, for the error message.
  std::vector<folder> folders_;
  std::deque<const char*> files_;
  std::deque<std::string> names_;  ///< Each block stays within its capacity, so never moves.
  std::size_t ignored_ = 0;
  listing_checksum checksum_;
};

}  // namespace

std::unique_ptr<source> open_folder(const fs::path& folder, const fs::path& left_out) {
  return std::make_unique<folder_source>(folder, left_out);
}

}  // namespace examples::images
