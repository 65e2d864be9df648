// Keeps runtimes in LD_PRELOAD, which are meant for the program, out of `reins run` itself.
#pragma once

namespace cli {

/// A preloaded runtime can bind this process to one core, and the program would inherit that. If
/// one is loaded, this executes the process again without LD_PRELOAD, and the new process restores
/// the variable. Call it first in `main`.
void restart_without_preloaded_runtimes(char** argv);

}  // namespace cli
