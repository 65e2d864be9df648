// Puts a thread budget on the loaded runtimes, and reports how far it holds.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../core/context.hpp"
#include "../os/fork.hpp"
#include "tuner.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct thread_reading {
  int here;
  reins::reach reach;
  std::optional<int> elsewhere;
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
    line.actual += " here and up to " + std::to_string(*reading.elsewhere) + " on other threads";
    line.outcome = outcome::fell_short;
    line.remedy = std::string(plan.guest ? "" : "add reins::relaunch{argv}, ") +
                  "call adopt_thread() on each thread, start the program with OMP_NUM_THREADS=" +
                  std::to_string(budget) + ", or add reins::hard_cap{}";
  } else if (reading.elsewhere) {
    line.reach = reach::new_threads;
  }
  if (line.outcome == outcome::fell_short && plan.hard_cap) {  // The cap has a line of its own.
    line.actual += ", left to the hard cap";
    line.outcome = outcome::note;
    line.remedy.clear();
  }
  return line;
}

class budget_tuner final : public tuner {
 public:
  explicit budget_tuner(int budget) : budget_(budget) {}

  void set_pools_once(context& context) {
    for (const found_runtime& each : runtimes()) {
      auto line = each.runtime->set_threads_once(budget_, !context.plan().guest);
      if (line) context.report(std::move(*line));
    }
  }

 private:
  void save(runtime& found) override { found.save_threads(); }

  void apply(context& context) override {
    // All are set before any is read, because one runtime's setter may change another's count.
    for (const found_runtime& each : runtimes()) each.runtime->set_threads(budget_);
    const std::string asked = std::to_string(budget_);
    applied_.clear();
    for (const found_runtime& each : runtimes()) {
      const runtime& one = *each.runtime;
      applied_.emplace_back(each.runtime.get(), one.threads());
      const thread_reading reading{one.threads(), one.thread_reach(), each.threads_elsewhere()};
      context.report(judge_threads(one.line("threads", asked), reading, budget_, context.plan()));
    }
    for (const found_runtime& each : dormant()) {
      context.report(dormant_line(*each.runtime, "threads", asked));
    }
    report_rival_openmps(context);
    if (!context.plan().guest) make_fork_safe(context);
  }

  void adopt_thread(int sharers) override {
    const int share = budget_ > sharers ? budget_ / sharers : 1;
    for (const found_runtime& each : runtimes()) each.runtime->set_this_thread(share);
    if (share < budget_) shared_ = true;
  }

  void restore() override {
    fork_guards_.clear();
    // A count that differs from ours was set by somebody else since, and stays theirs.
    std::vector<runtime*> ours;
    for (const auto& [one, count] : applied_) {
      const int now = one->threads();
      if (now == count || (shared_ && now < count)) ours.push_back(one);
    }
    for (runtime* one : ours) one->restore_threads();
  }

  void report_rival_openmps(context& context) const {
    std::vector<std::string> names;
    for (const auto* list : {&runtimes(), &dormant()}) {
      for (const found_runtime& each : *list) {
        if (each.runtime->as_openmp() != nullptr) names.push_back(each.runtime->name());
      }
    }
    if (names.size() < 2) return;
    context.report({"OpenMP", "conflict", "",
                    join(names, " and ") + " are loaded, each with a team of its own", reach::none,
                    outcome::note, "load one, or add a wait policy so that the idle team sleeps"});
  }

  /// A forked child inherits GNU OpenMP's record of a team but not its threads, and waits for them
  /// for ever. Pausing ends the team before the fork, and each side starts a new one.
  void make_fork_safe(context& context) {
    fork_guards_.clear();
    for (const found_runtime& each : runtimes()) {
      if (runtime_table[each.row] != &gnu_openmp::bind) continue;
      const auto pause = each.runtime->home().find<int(int)>("omp_pause_resource_all");
      if (pause != nullptr) fork_guards_.push_back(std::make_unique<before_fork>(pause));
      if (pause != nullptr && fork_guards_.back()->registered()) continue;
      report_line line = each.runtime->line("fork", "");
      line.actual = "a child forked after a parallel region will hang in its first one";
      line.outcome = outcome::note;
      line.remedy = "use the libgomp of GCC 9 or later";
      context.report(std::move(line));
    }
  }

  int budget_;
  bool shared_ = false;  ///< A thread has taken less than the budget, perhaps the one that undoes.
  std::vector<std::pair<runtime*, int>> applied_;
  std::vector<std::unique_ptr<before_fork>> fork_guards_;
};

}  // namespace detail
REINS_NAMESPACE_END
