// Versions, as people and other programs write them.
#pragma once

#include <optional>
#include <reins/gpu/info.hpp>
#include <string>
#include <string_view>

namespace cli {

enum class version_kind {
  driver,
  toolkit,
  cudnn,
  release,  ///< Of a framework, Python or NCCL, whose second number may pass 9.
  library,  ///< Of any other of NVIDIA's libraries.
};

struct version_reading {
  std::string text{};      ///< Empty if it is unknown.
  std::string expected{};  ///< If it is refused, what it must be instead.
};

/// Decodes 12040, cu124 and 8907. `is_number` says that it was a JSON number, from which a writer
/// may have dropped a zero: it is refused where that would be another version.
[[nodiscard]] version_reading read_version(std::string_view written, version_kind kind,
                                           bool is_number);

/// "7", and "7.0".
[[nodiscard]] std::optional<int> parse_whole_number(std::string_view text);

/// "7.5", and "8" for 8.0.
[[nodiscard]] std::optional<reins::compute_capability> parse_capability(std::string_view text);

}  // namespace cli
