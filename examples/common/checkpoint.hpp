// Reads and writes checkpoints, in the format of docs/reference/checkpoints.md. Every later release
// must still open format 1.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

namespace examples {

struct checkpoint {
  std::string program;
  std::string data;         ///< A checksum of the examples as they were loaded.
  nlohmann::json settings;  ///< The flags that affect the result, by name.
  std::int64_t step = 0;    ///< Steps done. The random state follows from it.
  nlohmann::json state;     ///< Models, optimisers and other program state.
};

void write_checkpoint(const std::filesystem::path& file, checkpoint contents);

/// Throws an error that names the file if it is cut off, corrupt, too new or not a checkpoint.
[[nodiscard]] checkpoint read_checkpoint(const std::filesystem::path& file);

}  // namespace examples
