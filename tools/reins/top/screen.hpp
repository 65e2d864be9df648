// The terminal, for a view that is drawn again and again.
#pragma once

#include <chrono>
#include <iostream>
#include <memory>
#include <string_view>

#include "top/frame.hpp"

namespace cli {

/// Takes the terminal's second screen and its keys, and gives them back when it ends or the
/// process is suspended. Make it before any thread starts: it takes over the signals.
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

  /// The signal that asked for the end, or 0.
  [[nodiscard]] int ending_signal() const { return ending_signal_; }

 private:
  static constexpr std::string_view entering = "\033[?1049h\033[?25l";
  static constexpr std::string_view leaving = "\033[?25h\033[?1049l";

  class keys_and_signals;

  std::unique_ptr<keys_and_signals> input_;
  int ending_signal_ = 0;
};

/// Gives the signals back, and lets one that a `screen` took take its course.
void resend(int signal);

}  // namespace cli
