// The terminal in full-screen mode, for the live view.
#pragma once

#include <chrono>
#include <iostream>
#include <memory>
#include <string_view>

#include "top/frame.hpp"

namespace cli {

/// Switches to the alternate screen and reads single keys. The terminal is restored on destruction
/// and while the process is suspended. Construct it before any thread starts, because it blocks
/// signals.
class screen {
 public:
  enum class event { timeout, redraw, quit };

  screen();
  screen(const screen&) = delete;
  screen& operator=(const screen&) = delete;
  ~screen();

  [[nodiscard]] static window_size size();
  static void draw(std::string_view frame) { std::cout << frame << std::flush; }

  [[nodiscard]] event wait_until(std::chrono::steady_clock::time_point deadline);

  /// The signal that ended the view, or 0.
  [[nodiscard]] int ending_signal() const { return ending_signal_; }

 private:
  static constexpr std::string_view entering = "\033[?1049h\033[?25l";
  static constexpr std::string_view leaving = "\033[?25h\033[?1049l";

  class keys_and_signals;

  std::unique_ptr<keys_and_signals> input_;
  int ending_signal_ = 0;
};

/// Unblocks the signals and raises `signal` again, with its default action.
void resend(int signal);

}  // namespace cli
