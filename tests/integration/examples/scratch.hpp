// Helpers for the examples' tests.
#pragma once

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

#include "common/files.hpp"

/// A temporary folder that is removed with its contents.
class scratch {
 public:
  scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "reins-examples-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error{"cannot make " + pattern};
    path_ = pattern;
  }
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  [[nodiscard]] std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::filesystem::path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    examples::replace_file(file, bytes);
    return file;
  }

 private:
  std::filesystem::path path_;
};

/// The contents of a small file.
inline std::string read_file(const std::filesystem::path& file) {
  return examples::file_reader{file}.read(std::filesystem::file_size(file));
}

/// The message of what `action` throws, or "no error".
template <class Action>
std::string error_of(Action action) {
  try {
    static_cast<void>(action());
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

inline bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}
