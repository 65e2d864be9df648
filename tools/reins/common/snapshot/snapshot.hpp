// A snapshot as a file, in format 1.
#pragma once

#include <array>
#include <reins/versions/snapshot.hpp>
#include <string>

namespace cli {

/// The words for reins::gpu_access and reins::cuda_start, in the order of their enumerators.
inline constexpr std::array access_words{"shared", "exclusive", "prohibited", "forbidden", "lost"};
inline constexpr std::array start_words{"unknown", "returned", "hung", "crashed"};

enum class keys {
  all,
  of_gpus,  ///< Those that `reins gpus` uses. It only shows versions, so they may be any text.
};

/// `file` is a path, or "-" for standard input. Throws bad_input, which names the key at fault.
[[nodiscard]] reins::snapshot read_snapshot(const std::string& file, keys wanted = keys::all);

/// What is unknown is left out. A path keeps only the folders whose names are the same for
/// everyone, so that it names no user or host. It ends in a newline.
[[nodiscard]] std::string snapshot_json(const reins::snapshot& taken);

}  // namespace cli
