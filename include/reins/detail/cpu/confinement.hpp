// Keeps every thread of the process on a set of CPUs, and restores their affinity afterwards.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../../core/context.hpp"
#include "../os/affinity.hpp"
#include "../os/override_variable.hpp"
#include "../os/threads.hpp"
#include "../runtimes/discovery.hpp"
#include "placement.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class confinement {
 public:
  /// `setting` is the name that this object's lines have in the report.
  confinement(const char* setting, cpu_set cap, cpu_set inherited)
      : setting_(setting), cap_(std::move(cap)), inherited_(std::move(inherited)) {}

  /// Chooses the CPUs again if the plan's budget or CPUs have changed. Call apply() afterwards.
  void follow(const plan& plan) {
    const int count = plan.threads.value_or(1);
    if (plan.capped_cpus.empty() && count == cap_.size()) return;
    cpu_set cap = cap_for(plan, inherited_);
    if (cap == cap_) return;
    release();
    moved_.clear();
    cap_ = std::move(cap);
    has_changed_ = true;
  }

  /// Moves every thread onto the cap, and reports the result and any runtime that will escape it.
  void apply(context& context) {
    // A thread that has not been moved yet may start another, so repeat until none is outside.
    constexpr int most_rounds = 8;
    int outside = 1;
    if (moved_.empty()) note_threads_inside();
    move_threads();
    const bool binds_new_threads = process_.narrow(cap_);
    for (int round = 1; round < most_rounds && outside > 0; ++round) outside = move_threads();

    const int size = cap_.size();
    report_line line{"affinity",
                     setting_,
                     std::to_string(size),
                     std::to_string(size) + ", CPUs " + cap_.text(),
                     reach::process_and_children,
                     outcome::held};
    if (outside > 0 || !binds_new_threads || thread_ids().empty()) {
      line.actual = "threads that cannot be listed or moved to CPUs " + cap_.text();
      line.outcome = outcome::fell_short;
      line.remedy = "start the program under " + affinity_command(cap_);
    }
    context.report(std::move(line));

    const environment variables = environment::current();
    for (const found_runtime& each : find_openmp_runtimes()) {
      // Once the cap has changed, even a runtime that started under it may bind outside it.
      if (cap_ == inherited_ ||
          !each.openmp()->escapes_affinity(has_changed_ ? 0 : size, variables)) {
        continue;
      }
      report_line escape = each.runtime->line(setting_, std::to_string(size));
      escape.actual = "workers that it will bind to CPUs outside the cap";
      escape.outcome = outcome::fell_short;
      escape.remedy = suggest_relaunch(context.plan(), ", or ") + "start the program under " +
                      affinity_command(cap_);
      context.report(std::move(escape));
    }
  }

  /// Restores each thread's affinity. A thread that started under the cap gets the affinity that
  /// the process inherited. A thread whose affinity the program has changed since is left alone.
  void release() {
    process_.release();
    for (const int thread : all_threads()) {
      const cpu_set* before = &inherited_;
      for (const auto& [id, mask] : moved_) {
        if (id == thread) before = &mask;
      }
      if (get_affinity(thread) == narrowed(*before)) set_affinity(thread, *before);
    }
  }

 private:
  /// A thread's affinity before the cap.
  struct saved_affinity {
    int thread;
    cpu_set mask;
  };

  static std::vector<int> all_threads() {
    std::vector<int> threads = thread_ids();
    if (threads.empty()) threads.push_back(this_thread_id());
    return threads;
  }

  /// The part of `mask` inside the cap, so that a pinned thread stays pinned. If there is no such
  /// part, the whole cap.
  [[nodiscard]] cpu_set narrowed(const cpu_set& mask) const {
    const cpu_set common = mask.within(cap_);
    return common.size() > 0 ? common : cap_;
  }

  /// Saves the masks of threads that are inside the cap already. Otherwise release() would mistake
  /// them for threads that started under the cap, and widen their affinity.
  void note_threads_inside() {
    for (const int thread : all_threads()) {
      const std::optional<cpu_set> mask = get_affinity(thread);
      if (mask && mask->within(cap_) == *mask) moved_.push_back({thread, *mask});
    }
  }

  /// Returns the number of threads that were outside the cap.
  int move_threads() {
    int outside = 0;
    for (const int thread : all_threads()) {
      const std::optional<cpu_set> mask = get_affinity(thread);
      if (!mask || mask->within(cap_) == *mask) continue;
      ++outside;
      if (set_affinity(thread, narrowed(*mask))) moved_.push_back({thread, *mask});
    }
    return outside;
  }

  const char* setting_;
  cpu_set cap_;
  cpu_set inherited_;
  std::vector<saved_affinity> moved_;
  process_bound process_;
  bool has_changed_ = false;
};

/// LLVM's and Intel's OpenMP give each new worker the affinity that the runtime started with. If
/// the cap changes later, those workers are outside it. This turns that off, unless the user has
/// asked for binding or a runtime has already started.
inline void disable_openmp_affinity(context& context) {
  if (has_binding_variable()) return;
  for (const found_runtime& each : find_openmp_runtimes()) {
    if (each.openmp()->known_threads() > 0) return;
  }
  override_variable(context, "KMP_AFFINITY", "disabled");
}

}  // namespace detail
REINS_NAMESPACE_END
