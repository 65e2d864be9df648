// Reading files, replacing them safely, and checksums.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace examples {

struct file_closer {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using file_handle = std::unique_ptr<std::FILE, file_closer>;

/// Reads a file, a pipe or a device in parts, so that the caller can refuse it early. Errors are
/// std::system_error, and name the file.
class file_reader {
 public:
  explicit file_reader(std::filesystem::path file);

  /// The next `count` bytes, or fewer at the end of the file.
  [[nodiscard]] std::string read(std::size_t count);

  /// No value for a pipe or a device.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

 private:
  std::filesystem::path file_;
  file_handle stream_;
  std::optional<std::uint64_t> size_;
};

/// Writes FILE.partial, syncs it and renames it, so that a crash leaves either the old file or the
/// new one. The caller must hold the folder's lock.
void replace_file(const std::filesystem::path& file, std::string_view bytes);

/// In lower-case hexadecimal.
[[nodiscard]] std::string sha256(std::string_view bytes);

/// Creates a folder and locks it against other runs, until destruction or the end of the process.
class folder_lock {
 public:
  enum class when_taken { wait, refuse };

  folder_lock(const std::filesystem::path& folder, when_taken choice);
  folder_lock(const folder_lock&) = delete;
  folder_lock& operator=(const folder_lock&) = delete;
  ~folder_lock();

 private:
  int descriptor_;
};

}  // namespace examples
