// Finds jobs with more busy threads than CPUs, and the command that would limit them.
#pragma once

#include <string>
#include <vector>

#include "top/usage.hpp"

namespace cli {

struct crowding {
  int process = 0;  ///< The nearest common ancestor of the busy threads.
  int busy_threads = 0;
  int allowed = 0;
  std::string message{};
  /// The command to run instead. Empty if no limit would help, or the job's command is unknown.
  std::vector<std::string> fix{};
};

/// A pure function of `used`.
[[nodiscard]] std::vector<crowding> find_crowding(const usage& used);

}  // namespace cli
