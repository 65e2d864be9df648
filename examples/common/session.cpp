#include "common/session.hpp"

#include <atomic>
#include <cmath>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace examples {
namespace {

/// The signal that was caught, or 0. Any thread may run the handler.
std::atomic<int> stop_signal{0};
static_assert(decltype(stop_signal)::is_always_lock_free);

/// Turns Ctrl-C and SIGTERM into a flag that the training loop checks between steps.
void catch_stop_signals() {
  // The handler stays installed after the first signal. timeout(1) and schedulers signal a process
  // and then its group, and the second signal must not interrupt the save.
  struct sigaction action{};
  action.sa_handler = [](int number) { stop_signal = number; };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

session::session(const common_options& options, training_plan plan)
    : options_{options},
      plan_{std::move(plan)},
      lock_{options.out, folder_lock::when_taken::refuse},
      file_{options.out / "checkpoint"} {
  plan_.settings["--seed"] = options.seed;
  plan_.settings["--batch"] = options.batch;
  plan_.settings["--learning-rate"] = options.learning_rate;

  if (options.resume) {
    resume();
  } else if (std::filesystem::exists(file_) && !options.overwrite) {
    throw std::runtime_error{file_.string() +
                             " exists. Continue it with --resume, replace it with --overwrite, or "
                             "choose another folder with --out."};
  }
  progress_.emplace(step_, plan_.steps_per_epoch, options.epochs, options.trace, plan_.threads);
  catch_stop_signals();
  say((options.resume ? "resuming " + file_.string() + " at step " + std::to_string(step_)
                      : "training into " + options.out.string()) +
      "; Ctrl-C saves and stops");
  start_ = std::chrono::steady_clock::now();
}

void session::resume() {
  if (!std::filesystem::exists(file_)) {
    throw std::runtime_error{"there is no " + file_.string() +
                             " to resume. Check --out, or leave out --resume."};
  }
  const checkpoint saved = read_checkpoint(file_);
  const auto mismatch = [&](const std::string& how) {
    return std::runtime_error{file_.string() + " was saved " + how +
                              ". Repeat that run's flags, or choose another folder with --out."};
  };
  if (saved.program != options_.program) throw mismatch("by " + saved.program);
  if (saved.data != plan_.data) throw mismatch("for other data");
  // Only the saved settings are compared, so a later release can add a flag and still open this
  // file.
  for (const auto& [flag, value] : saved.settings.items()) {
    const nlohmann::json& now = plan_.settings[flag];
    if (now != value) throw mismatch("with " + flag + " " + value.dump() + ", not " + now.dump());
  }
  try {
    plan_.restore(saved.state);
  } catch (const std::exception& error) {
    throw std::runtime_error{file_.string() + " does not fit this model: " + error.what()};
  }
  step_ = first_step_ = saved.step;
}

bool session::must_stop() const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  return stop_signal != 0 || (options_.stop_after && step_ - first_step_ >= *options_.stop_after) ||
         (options_.time_limit && elapsed.count() >= *options_.time_limit);
}

bool session::next() {
  const bool last = complete() || must_stop();
  const bool due = epoch_ended() || (options_.save_every && step_ % *options_.save_every == 0);
  if (last) progress_->summarise(step_);
  if (step_ > first_step_ && (last || due)) {
    write_checkpoint(file_, {options_.program, plan_.data, plan_.settings, step_, plan_.save()});
  }
  if (last && !complete()) {
    say(step_ == 0 ? "stopped before the first step"
                   : "stopped at step " + std::to_string(step_) + ", which is saved in " +
                         file_.string() + ". To continue:\n  " + options_.resume_command);
  }
  return !last;
}

void session::finish_step(double loss) {
  if (!std::isfinite(loss)) {
    throw std::runtime_error{"training diverged: the loss at step " + std::to_string(step_ + 1) +
                             " is not finite. Lower --learning-rate."};
  }
  progress_->update(++step_, loss);
}

int session::exit_status() const { return complete() || stop_signal == 0 ? 0 : 128 + stop_signal; }

}  // namespace examples
