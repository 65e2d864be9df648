// What `reins run` says on standard error.
#pragma once

#include <reins/core/report.hpp>
#include <string>

#include "run/launch.hpp"

namespace cli {

/// Adapts the library's report to the program. Remedies name flags instead of policies. Lines about
/// this process's own runtimes and CUDA are dropped, because the program loads its own.
[[nodiscard]] reins::report report_for_program(const reins::report& own,
                                               const launch_options& options);

/// The text to print. By default, a line for each limit that is lowered or may not hold.
[[nodiscard]] std::string remarks(const reins::report& report, const launch_options& options);

}  // namespace cli
