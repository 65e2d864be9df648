// The policy that gives a program's limits to the frameworks, through their own variables.
#pragma once

#include <optional>
#include <reins/core/policy.hpp>
#include <reins/memory/limit.hpp>
#include <string>
#include <utility>
#include <vector>

namespace cli {

class framework_limits {
 public:
  /// `command` is what will run, and may be empty. The thread budget is the plan's.
  framework_limits(std::vector<std::string> command, std::optional<reins::memory_limit> memory,
                   bool grow)
      : command_(std::move(command)), memory_(memory), grow_(grow) {}

  /// In this stage the GPUs and the budget are final. Throws invalid_request for a size that no
  /// visible GPU has.
  void apply(reins::stage::memory, reins::context& context) const;

 private:
  std::vector<std::string> command_;
  std::optional<reins::memory_limit> memory_;
  bool grow_;
};

/// Whether it is a line of that policy on what a framework may not obey.
[[nodiscard]] bool is_framework_caveat(const reins::report_line& line);

}  // namespace cli
