// One run of a training loop: where it starts, when it saves and why it stops.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "common/checkpoint.hpp"
#include "common/files.hpp"
#include "common/options.hpp"
#include "common/progress.hpp"

namespace examples {

/// What a training run needs to know about the program.
struct training_plan {
  std::string data;         ///< A checksum of the examples.
  nlohmann::json settings;  ///< Flags that a resumed run must repeat, by name.
  std::int64_t steps_per_epoch;
  int threads;
  std::function<nlohmann::json()> save;
  std::function<void(const nlohmann::json&)> restore;
};

/// Drives the loop `while (run.next()) { ...; run.finish_step(loss); }`.
class session {
 public:
  /// Locks the output folder, and under --resume restores the checkpoint. Throws, and leaves the
  /// checkpoint alone, if it belongs to a different run or neither --resume nor --overwrite is
  /// given.
  session(const common_options& options, training_plan plan);

  /// Saves if a save is due. False once training is complete or has to stop.
  [[nodiscard]] bool next();

  /// Counts a step. Throws if the loss is not finite, so that a diverged model is never saved.
  void finish_step(double loss);

  [[nodiscard]] std::int64_t step() const { return step_; }
  /// The epochs completed, which is also the index of the one under way.
  [[nodiscard]] std::int64_t epoch() const { return step_ / plan_.steps_per_epoch; }
  [[nodiscard]] std::int64_t step_in_epoch() const { return step_ % plan_.steps_per_epoch; }
  [[nodiscard]] bool epoch_ended() const { return step_in_epoch() == 0; }
  [[nodiscard]] bool complete() const { return epoch() >= options_.epochs; }

  /// 0, or 128 plus the signal that stopped the run.
  [[nodiscard]] int exit_status() const;

  /// Prints a line above the progress bar.
  void say(const std::string& line) { progress_->say(line); }

 private:
  void resume();
  [[nodiscard]] bool must_stop() const;

  common_options options_;
  training_plan plan_;
  folder_lock lock_;
  std::filesystem::path file_;
  std::int64_t step_ = 0;
  std::int64_t first_step_ = 0;
  std::chrono::steady_clock::time_point start_;
  std::optional<progress> progress_;
};

}  // namespace examples
