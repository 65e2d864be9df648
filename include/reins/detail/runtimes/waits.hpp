// Gives the wait policy to the loaded runtimes, and reports how far it holds.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "../../core/policy.hpp"
#include "../../core/wait.hpp"
#include "../../cpu/wait_in_force.hpp"
#include "../cpu/relaunch_mark.hpp"
#include "../os/processor.hpp"
#include "tuner.hpp"
#include "variables.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Runtimes count their spin in rounds, powers of two or whole milliseconds, so none is exact.
inline bool spin_satisfies(microseconds spin, const wait_setting& wait) {
  using std::chrono::milliseconds;
  if (wait.mode == wait_mode::spin) return spin >= milliseconds(250);
  if (wait.spin.count() == 0) return spin.count() == 0;
  return spin <= 2 * wait.spin || spin <= milliseconds(1);
}

/// Under a budget of 1 that reaches every thread, no worker is ever woken.
inline bool has_workers(const found_runtime& found, const plan& plan) {
  return plan.threads != 1 || found.threads_elsewhere() > 1;
}

/// Of the spins that it may have taken at load, one that misses `wait`, if any does.
inline microseconds worst_spin(const found_runtime& found, const wait_setting& wait,
                               const processor_speed& speed) {
  const microseconds spin = found.runtime->spin(found.at_load.earliest, speed);
  return spin_satisfies(spin, wait) ? found.runtime->spin(found.at_load.latest, speed) : spin;
}

class wait_tuner final : public tuner {
 public:
  explicit wait_tuner(const wait_setting& wait) : wait_(wait) {}

  [[nodiscard]] std::vector<variable> variables() const { return wait_variables(wait_, speed_); }

 private:
  using control = runtime::spin_control;

  void save(runtime& found) override { found.save_spin(); }

  void apply(context& context) override {
    const std::string asked = describe_spin(wait_.spin);
    for (const found_runtime& each : runtimes()) {
      if (each.runtime->spin_set() == control::borrowed) continue;
      each.runtime->set_spin(wait_.spin);
      context.report(judge(each.runtime->line("wait", asked), each, context.plan()));
    }
    for (const found_runtime& each : dormant()) {
      if (each.runtime->spin_set() == control::borrowed) continue;
      context.report(dormant_line(each, "wait", asked, context.plan()));
    }
  }

  void adopt_thread(int) override {
    for (const found_runtime& each : runtimes()) each.runtime->set_this_thread_spin();
  }

  void restore() override {
    for (const found_runtime& each : runtimes()) each.runtime->restore_spin();
  }

  [[nodiscard]] report_line judge(report_line line, const found_runtime& found,
                                  const plan& plan) const {
    const control how = found.runtime->spin_set();
    const microseconds spin = worst_spin(found, wait_, speed_);
    line.actual = describe_spin(spin) + (how == control::at_load ? ", estimated" : "");
    line.reach = how == control::by_call ? reach::new_threads : reach::process;
    if (spin_satisfies(spin, wait_)) return line;
    if (!has_workers(found, plan)) {
      line.actual = "no workers under a budget of 1";
    } else {
      line.outcome = outcome::fell_short;
      line.remedy = how == control::at_load ? load_time_remedy(found, plan)
                                            : "its spin cannot be changed: use adaptive_wait";
    }
    return line;
  }

  [[nodiscard]] std::string load_time_remedy(const found_runtime& found, const plan& plan) const {
    const runtime& one = *found.runtime;
    std::vector<variable> needed;
    for (const variable& each : variables()) {  // The last that does it alone is the most exact.
      environment alone;
      alone.set(each);
      if (spin_satisfies(one.spin(alone, speed_), wait_) &&
          one.spin(alone, speed_) != one.spin({}, speed_)) {
        needed = {each};
      }
    }
    const bool parks = found.openmp() != nullptr && wait_.mode != wait_mode::spin;
    return "it is read at load: " + offer_relaunch(plan, ", or ") +
           (parks ? "wrap long waits in reins::idle, or " : "") + "start the program with " +
           assignments(needed.empty() ? variables() : needed);
  }

  wait_setting wait_;
  processor_speed speed_ = speed_for_spins();
};

/// The CPU layer's reading of the plan's wait. `limits` adds it after the user's policies.
class cpu_waits {
 public:
  void apply(stage::environment, context& context) {
    if (!context.plan().wait) return;
    tuner_ = tuner::start<wait_tuner>(context, *context.plan().wait);
    std::vector<variable> variables = tuner_->variables();
    variables.push_back({wait_variable, wait_value(*context.plan().wait)});
    export_variables(context, "wait", variables);
  }

  void apply(stage::runtimes, context& context) {
    if (tuner_ != nullptr) tuner_->install(context);
  }

 private:
  wait_tuner* tuner_ = nullptr;  ///< The context owns it.
};

}  // namespace detail
REINS_NAMESPACE_END
