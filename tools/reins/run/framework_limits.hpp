// A policy that passes limits to the frameworks through their environment variables.
#pragma once

#include <optional>
#include <reins/core/policy.hpp>
#include <reins/memory/limit.hpp>
#include <string>
#include <vector>

namespace cli {

/// The thread budget comes from the plan.
struct framework_limits {
  std::vector<std::string> command;  ///< The program to run. May be empty.
  std::optional<reins::memory_limit> memory;
  bool grow = false;

  /// Runs in the memory stage, when the GPUs and the budget are final. Throws invalid_request if
  /// the size exceeds every visible GPU.
  void apply(reins::stage::memory, reins::context& context) const;
};

/// Whether `line` is this policy's warning that a framework may not obey a limit.
[[nodiscard]] bool is_framework_caveat(const reins::report_line& line);

}  // namespace cli
