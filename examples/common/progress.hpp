// The progress bar, with the cores in use.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <reins/cpu.hpp>
#include <string>

namespace examples {

/// Redraws one line on a terminal, and prints a plain line every few seconds anywhere else.
class progress {
 public:
  /// If `trace` is not empty, also writes a line of JSON to that file for each CPU reading.
  progress(std::int64_t first_step, std::int64_t steps_per_epoch, std::int64_t epochs,
           const std::filesystem::path& trace, int threads);
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress();

  /// Records that `step` steps are done, and the loss of the last.
  void update(std::int64_t step, double loss);

  /// Prints a line above the progress bar.
  void say(const std::string& line);

  /// Prints the steps, speed and cores since construction.
  void summarise(std::int64_t step);

 private:
  using clock = std::chrono::steady_clock;

  /// Work done since the line was last shown.
  struct interval {
    std::int64_t steps = 0;
    double loss = 0;
    double seconds = 0;
    double cpu_seconds = 0;
  };

  void read_meter(std::int64_t step);
  void show(std::int64_t step);
  void erase();

  std::int64_t first_step_;
  std::int64_t steps_per_epoch_;
  std::int64_t epochs_;
  int threads_;
  int available_cpus_ = reins::available_cpus().count;
  bool terminal_;
  bool drawn_ = false;
  std::ofstream trace_;
  reins::cpu_meter whole_;
  reins::cpu_meter lap_;
  clock::time_point last_reading_ = clock::now();
  std::int64_t step_at_reading_;
  interval unshown_;
};

/// `value` with this many decimals.
[[nodiscard]] std::string fixed(double value, int decimals);

}  // namespace examples
