// Puts a thread budget on the loaded runtimes, and reports how far it holds.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "../../core/context.hpp"
#include "tuner.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct thread_reading {
  int here;
  reins::reach reach;
  int elsewhere;  ///< 0 where every thread is within reach.
  bool in_use;    ///< Threads other than this one may hold a count of their own already.
};

/// Fills in the verdict on one runtime.
inline report_line judge_threads(report_line line, const thread_reading& reading, int budget,
                                 const plan& plan) {
  line.actual = std::to_string(reading.here);
  line.reach = reading.reach;
  if (reading.here > budget) {
    line.outcome = outcome::fell_short;
    line.remedy = "it did not take the setting: add reins::hard_cap{}";
  } else if (reading.elsewhere > budget) {
    line.actual += " here and up to " + std::to_string(reading.elsewhere) + " on other threads";
    line.outcome = outcome::fell_short;
    line.remedy = offer_relaunch(plan, ", ") +
                  "call adopt_thread() on each thread, start the program with OMP_NUM_THREADS=" +
                  std::to_string(budget) + ", or add reins::hard_cap{}";
  } else if (reading.elsewhere > 0) {
    line.reach = reach::new_threads;
  }
  if (line.outcome == outcome::fell_short && plan.hard_cap) {  // The cap has a line of its own.
    line.actual += ", left to the hard cap";
    line.outcome = outcome::note;
    line.remedy.clear();
  }
  if (line.remedy.empty() && reading.in_use) {
    line.remedy = "a thread that has used it already keeps its count until adopt_thread()";
  }
  return line;
}

class budget_tuner final : public tuner {
 public:
  /// They cannot follow a share, so under one they get the least that it can become.
  void set_pools_once(context& context) {
    const int count = context.plan().threads_may_change ? 1 : budget_;
    for (const found_runtime& each : runtimes()) each.runtime->set_threads_once(count, context);
  }

 private:
  void save(runtime& found) override { found.save_threads(); }

  void apply(context& context) override {
    budget_ = context.plan().threads.value_or(1);
    // All are set before any is read, because one runtime's setter may change another's count.
    for (const found_runtime& each : runtimes()) each.runtime->set_threads(budget_);
    const std::string asked = std::to_string(budget_);
    for (const found_runtime& each : runtimes()) {
      runtime& one = *each.runtime;
      const thread_reading reading{one.confirm_threads(), one.thread_reach(),
                                   each.threads_elsewhere(),
                                   each.openmp() != nullptr && each.openmp()->known_threads() > 1};
      if (!context.plan().guest) one.guard_forks(context);
      context.report(judge_threads(one.line("threads", asked), reading, budget_, context.plan()));
    }
    for (const found_runtime& each : dormant()) {
      context.report(dormant_line(each, "threads", asked, context.plan()));
    }
    const std::size_t found = runtimes().size() + dormant().size();
    context.report(
        {"runtimes", "found", "",
         std::to_string(found) +
             (found == 0
                  ? "; one that is linked statically and exports nothing is not seen, or limited"
                  : "")});
    if (!on_linux && !on_windows) {
      context.report({"runtimes", "threads", asked,
                      "only those in the global scope are seen on this system", reach::none,
                      outcome::fell_short, "start the program with OMP_NUM_THREADS=" + asked});
    }
    report_rival_openmps(context);
  }

  void adopt_thread(int sharers) override {
    const int share = budget_ > sharers ? budget_ / sharers : 1;
    for (const found_runtime& each : runtimes()) each.runtime->set_this_thread(share);
    if (share < budget_) shared_ = true;
  }

  void restore() override {
    // All are read before any is restored, as they were all set before any was read.
    std::vector<runtime*> ours;
    for (const found_runtime& each : runtimes()) {
      if (!each.runtime->threads_overridden(shared_)) ours.push_back(each.runtime.get());
    }
    for (runtime* one : ours) one->restore_threads();
  }

  void report_rival_openmps(context& context) const {
    std::vector<std::string> names;
    for (const auto* list : {&runtimes(), &dormant()}) {
      for (const found_runtime& each : *list) {
        if (each.openmp() != nullptr) names.push_back(each.runtime->name());
      }
    }
    if (names.size() < 2) return;
    context.report({"OpenMP", "conflict", "",
                    join(names, " and ") + " are loaded, each with a team of its own", reach::none,
                    outcome::note, "load one, or add a wait policy so that the idle team sleeps"});
  }

  int budget_ = 1;
  bool shared_ = false;  ///< A thread has taken less than the budget, perhaps the one that undoes.
};

}  // namespace detail
REINS_NAMESPACE_END
