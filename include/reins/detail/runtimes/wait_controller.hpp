// Applies the wait policy to the loaded runtimes, and reports how far it holds.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "../../core/policy.hpp"
#include "../../core/wait.hpp"
#include "../cpu/relaunch_mark.hpp"
#include "../cpu/wait_variable.hpp"
#include "../os/processor.hpp"
#include "controller.hpp"
#include "variables.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class wait_controller final : public controller {
 public:
  explicit wait_controller(const wait_setting& wait) : wait_(wait) {}

  [[nodiscard]] std::vector<variable> variables() const { return wait_variables(wait_, speed_); }

 private:
  using control = runtime::spin_control;

  void save(runtime& found) override { found.save_spin(); }

  void apply(context& context) override {
    const std::string asked = describe_spin(wait_.spin);
    for (const found_runtime& each : runtimes()) {
      if (each.runtime->how_spin_is_set() == control::no_workers) continue;
      each.runtime->set_spin(wait_.spin);
      context.report(judge(each.runtime->line("wait", asked), each, context.plan()));
    }
    for (const found_runtime& each : unstarted()) {
      if (each.runtime->how_spin_is_set() == control::no_workers) continue;
      context.report(unstarted_line(each, "wait", asked, context.plan()));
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
    const control how = found.runtime->how_spin_is_set();
    const microseconds spin = found.worst_spin(wait_, speed_);
    line.actual = describe_spin(spin) + (how == control::at_load ? ", estimated" : "");
    line.reach = how == control::by_call ? reach::new_threads : reach::process;
    if (spin_satisfies(spin, wait_)) return line;
    if (plan.threads == 1 && found.threads_elsewhere() <= 1) {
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
    // Find a variable that is enough by itself. If several are, the last is the most precise.
    for (const variable& each : variables()) {
      environment alone;
      alone.set(each);
      if (spin_satisfies(one.spin(alone, speed_), wait_) &&
          one.spin(alone, speed_) != one.spin({}, speed_)) {
        needed = {each};
      }
    }
    const bool parks = found.openmp() != nullptr && wait_.mode != wait_mode::spin;
    return "it is read at load: " + suggest_relaunch(plan, ", or ") +
           (parks ? "wrap long waits in reins::idle, or " : "") + "start the program with " +
           assignments(needed.empty() ? variables() : needed);
  }

  wait_setting wait_;
  processor_speed speed_ = speed_for_spins();
};

/// The internal policy that applies the plan's wait to CPU runtimes. `limits` adds it after the
/// user's policies.
class cpu_wait_applier {
 public:
  void apply(stage::environment, context& context) {
    if (!context.plan().wait) return;
    const auto made = std::make_shared<wait_controller>(*context.plan().wait);
    controller::start(context, made);
    controller_ = made.get();
    std::vector<variable> variables = controller_->variables();
    variables.push_back({wait_variable, wait_value(*context.plan().wait)});
    export_variables(context, "wait", variables);
  }

  void apply(stage::runtimes, context& context) {
    if (controller_ != nullptr) controller_->install(context);
  }

 private:
  wait_controller* controller_ = nullptr;  ///< The context owns it.
};

}  // namespace detail
REINS_NAMESPACE_END
