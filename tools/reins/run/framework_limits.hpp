// A policy that passes limits to the frameworks through their environment variables.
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
  /// `command` is the program to run, and may be empty. The thread budget comes from the plan.
  framework_limits(std::vector<std::string> command, std::optional<reins::memory_limit> memory,
                   bool grow)
      : command_(std::move(command)), memory_(memory), grow_(grow) {}

  /// Runs in the memory stage, when the GPUs and the budget are final. Throws invalid_request if
  /// the size exceeds every visible GPU.
  void apply(reins::stage::memory, reins::context& context) const;

 private:
  std::vector<std::string> command_;
  std::optional<reins::memory_limit> memory_;
  bool grow_;
};

/// Whether `line` is this policy's warning that a framework may not obey a limit.
[[nodiscard]] bool is_framework_caveat(const reins::report_line& line);

}  // namespace cli
