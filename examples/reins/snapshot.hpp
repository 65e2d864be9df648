// A description of another machine, in format 1. No value, or an empty text, is unknown.
#pragma once

#include <optional>
#include <reins/gpu/info.hpp>
#include <string>
#include <vector>

namespace cli {

struct driver_facts {
  std::optional<bool> present{};
  std::optional<bool> stub{};
  std::string version{};  ///< The kernel module's: "550.163.01".
  std::string cuda{};     ///< The newest CUDA that it runs: "12.4".
  int error = 0;          ///< The CUDA error that was seen at start-up, if any.

  /// Whether it is certain that no CUDA program can start.
  [[nodiscard]] bool absent() const { return present == false || stub == true; }
};

/// The variables that decide what CUDA shows. Here no value means unset.
struct cuda_variables {
  std::optional<std::string> mask{};
  std::optional<std::string> order{};
};

struct snapshot {
  driver_facts driver{};
  /// In CUDA's order before masking, which is each one's mask_index.
  std::optional<std::vector<reins::gpu_info>> gpus{};
  std::optional<cuda_variables> environment{};
};

/// `file` is a path, or "-" for standard input. Throws bad_input, which names the key at fault.
[[nodiscard]] snapshot read_snapshot(const std::string& file);

}  // namespace cli
