// Turns Ctrl-C and SIGTERM into a flag that the training loop checks between steps.
#pragma once

namespace examples {

/// After this call, the signals no longer end the process.
void catch_stop_signals();

/// The signal that was caught, or 0.
[[nodiscard]] int stop_signal();

}  // namespace examples
