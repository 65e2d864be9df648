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
  std::string text{};      ///< Empty for an unknown version.
  std::string expected{};  ///< If invalid, a description of a valid one.
};

/// Also decodes 12040, cu124 and 8907. Set `is_number` for a JSON number, whose last zero a JSON
/// writer may have dropped: an ambiguous one is refused.
[[nodiscard]] version_reading read_version(std::string_view written, version_kind kind,
                                           bool is_number);

/// Accepts "7" and "7.0".
[[nodiscard]] std::optional<int> parse_whole_number(std::string_view text);

/// Accepts "7.5", and "8" for 8.0.
[[nodiscard]] std::optional<reins::compute_capability> parse_capability(std::string_view text);

}  // namespace cli
