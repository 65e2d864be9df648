// What `reins run` says on standard error.
#pragma once

#include <reins/core/report.hpp>
#include <string>

#include "run/launch.hpp"

namespace cli {

/// The library's report, for someone who has flags and no code: without what is only true of this
/// process, since the program loads its own runtimes and starts CUDA.
[[nodiscard]] reins::report for_the_program(const reins::report& own,
                                            const launch_options& options);

/// By default, a line for each thing that the program gets other than the flags would make one
/// think.
[[nodiscard]] std::string remarks(const reins::report& report, const launch_options& options);

}  // namespace cli
