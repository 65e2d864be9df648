// Turns Ctrl-C and SIGTERM into a request that the training loop can honour between steps.
#pragma once

namespace examples {

/// From now on the signals no longer end the process.
void catch_stop_signals();

/// The signal that was caught, or 0.
[[nodiscard]] int stop_signal();

}  // namespace examples
