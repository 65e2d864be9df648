// The text output of `reins doctor`. Each result ends in a newline.
#pragma once

#include <reins/versions/finding.hpp>
#include <reins/versions/snapshot.hpp>
#include <string>
#include <vector>

namespace cli {

/// A line for each layer, from the GPUs to the build.
[[nodiscard]] std::string stack_text(const reins::snapshot& snapshot);

/// Each finding with its fix, and then the verdict.
[[nodiscard]] std::string findings_text(const std::vector<reins::finding>& findings);

}  // namespace cli
