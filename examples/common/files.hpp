// Whole files: reading them, replacing them safely, and their checksums.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace examples {

/// Throws an error that names the file.
[[nodiscard]] std::string read_file(const std::filesystem::path& file);

/// Writes FILE.partial, flushes it to the disk and renames it, so that whenever the process or the
/// machine stops, the file is either the old one or the new one. Hold the folder's lock.
void replace_file(const std::filesystem::path& file, std::string_view bytes);

/// In lower-case hexadecimal.
[[nodiscard]] std::string sha256(std::string_view bytes);

/// Creates a folder and keeps other runs out of it. The lock ends with the process at the latest.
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
