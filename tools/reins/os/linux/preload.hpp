// Keeps the runtimes that LD_PRELOAD means for the program out of `reins run` itself.
#pragma once

namespace cli {

/// A runtime that this process started would bind it to one core, and the program would inherit
/// that. So where one is preloaded, this starts the process again without LD_PRELOAD. It returns
/// with the variable as the user set it. Call it first, with the `argv` of `main`.
void shed_preloaded_runtimes(char** argv);

}  // namespace cli
