// The checkpoint file. docs/guide/examples.md describes it, and every later release must open it.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

namespace examples {

struct checkpoint {
  std::string program;
  std::string data;         ///< A checksum of the examples as they were loaded.
  nlohmann::json settings;  ///< The flags that shape the result, by name.
  std::int64_t step = 0;    ///< Steps done. With the seed it gives the position and random state.
  nlohmann::json state;     ///< The program's own: models, optimisers and the like.
};

void write_checkpoint(const std::filesystem::path& file, checkpoint contents);

/// Throws an error that names the file if it is cut off, corrupt, too new or no checkpoint.
[[nodiscard]] checkpoint read_checkpoint(const std::filesystem::path& file);

}  // namespace examples
