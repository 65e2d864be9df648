// Finds the jobs whose busy threads outnumber their allowance, and the way to start them again.
#pragma once

#include <string>
#include <vector>

#include "top/usage.hpp"

namespace cli {

struct crowding {
  int process = 0;  ///< The nearest that all the busy threads descend from.
  int busy_threads = 0;
  int allowed = 0;
  std::string message{};
  /// A command. Empty where no limit from outside would help, or the job's own is not known.
  std::vector<std::string> fix{};
};

/// It reads nothing but `used`.
[[nodiscard]] std::vector<crowding> find_crowding(const usage& used);

}  // namespace cli
