// A scratch folder to fill with made files.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "support/scratch_folder.hpp"

namespace support {

struct made_folder : scratch_folder {
  /// `name` starts with a slash.
  void write(const std::string& name, const std::string& bytes) const {
    const std::filesystem::path file = std::filesystem::u8path(path() + name);
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
  }
};

}  // namespace support
