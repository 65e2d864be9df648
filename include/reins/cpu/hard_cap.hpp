// A bound on cores that the kernel enforces.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../core/error.hpp"
#include "../core/policy.hpp"
#include "../detail/cpu/places.hpp"
#include "../detail/os/affinity.hpp"
#include "../detail/os/threads.hpp"
#include "../detail/os/topology.hpp"
#include "../detail/runtimes/discovery.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// `count` of the allowed CPUs, in the order of cpus_in_turn.
template <class CoreOf>
cpu_set choose_cpus(const cpu_set& allowed, int count, int start, const CoreOf& core_of) {
  return cpu_set(cpus_in_turn(allowed, count, start, core_of));
}

inline cpu_set cap_for(const plan& plan, const cpu_set& allowed) {
  if (!plan.capped_cpus.empty()) return cpu_set(plan.capped_cpus);
  const int count = plan.threads.value_or(1);
  return choose_cpus(cpus_for_a_cap(allowed, count), count, current_cpu(), &core_of);
}

/// The affinity, once a rank has been bound to its part.
inline std::optional<cpu_set> allowed_cpus(const plan& plan) {
  if (plan.bound_cpus.empty()) return inherited_affinity();
  return cpu_set(plan.bound_cpus);
}

/// Holds every thread of the process inside a set of CPUs.
class confinement {
 public:
  /// `setting` names its lines in the report.
  confinement(const char* setting, cpu_set cap, cpu_set inherited)
      : setting_(setting), cap_(std::move(cap)), inherited_(std::move(inherited)) {}

  /// Takes the cap that a new share brings. apply() then moves the threads.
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

  void apply(context& context) {
    // A thread that has not been moved yet may start another, so go round until none is found.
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
      // After a change, even the CPUs of a runtime that started under the cap may be outside it.
      if (cap_ == inherited_ ||
          !each.openmp()->escapes_affinity(has_changed_ ? 0 : size, variables)) {
        continue;
      }
      report_line escape = each.runtime->line(setting_, std::to_string(size));
      escape.actual = "workers that it will bind to CPUs outside the cap";
      escape.outcome = outcome::fell_short;
      escape.remedy = offer_relaunch(context.plan(), ", or ") + "start the program under " +
                      affinity_command(cap_);
      context.report(std::move(escape));
    }
  }

  /// A thread that was started under the cap gets what the process inherited. One that has been
  /// given another affinity since keeps it.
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
  static std::vector<int> all_threads() {
    std::vector<int> threads = thread_ids();
    if (threads.empty()) threads.push_back(this_thread_id());
    return threads;
  }

  /// A pinned thread stays pinned, where the cap leaves it any of its CPUs.
  [[nodiscard]] cpu_set narrowed(const cpu_set& mask) const {
    const cpu_set common = mask.within(cap_);
    return common.size() > 0 ? common : cap_;
  }

  /// At the end they would otherwise be taken for threads that started under the cap.
  void note_threads_inside() {
    for (const int thread : all_threads()) {
      const std::optional<cpu_set> mask = get_affinity(thread);
      if (mask && mask->within(cap_) == *mask) moved_.emplace_back(thread, *mask);
    }
  }

  /// Returns how many were outside.
  int move_threads() {
    int outside = 0;
    for (const int thread : all_threads()) {
      const std::optional<cpu_set> mask = get_affinity(thread);
      if (!mask || mask->within(cap_) == *mask) continue;
      ++outside;
      if (set_affinity(thread, narrowed(*mask))) moved_.emplace_back(thread, *mask);
    }
    return outside;
  }

  const char* setting_;
  cpu_set cap_;
  cpu_set inherited_;
  std::vector<std::pair<int, cpu_set>> moved_;  ///< Each thread's mask before the cap.
  process_bound process_;
  bool has_changed_ = false;
};

/// LLVM's and Intel's OpenMP give each new worker the affinity that they started under, so a cap
/// that follows a share would leave their workers behind. It is too late once they have started.
inline void leave_affinity_to_the_cap(context& context) {
  for (const char* name : binding_variables) {
    if (get_variable(name)) return;
  }
  for (const found_runtime& each : find_openmp_runtimes()) {
    if (each.openmp()->known_threads() > 0) return;
  }
  override_variable(context, "KMP_AFFINITY", "disabled");
}

}  // namespace detail

/// Confines every thread, and children, to as many CPUs as `cpu_threads` allows. That bounds the
/// cores used by code that no setting reaches. The price is that the kernel can no longer move the
/// job to an idle CPU.
struct hard_cap {
  static void declare(plan& plan) { plan.hard_cap = true; }

  static void check(const plan& plan) {
    if (!plan.threads) {
      throw invalid_request(
          "hard_cap has no number to cap at: add cpu_threads{n} or cpu_threads{}");
    }
  }

  static void apply(stage::masks, context& context) {
    const int count = context.plan().threads.value_or(1);
    const std::optional<detail::cpu_set> inherited = detail::allowed_cpus(context.plan());
    if (!inherited) {
      context.report(
          {"affinity", "hard cap", std::to_string(count), "no access to the affinity", reach::none,
           outcome::fell_short,
           detail::on_linux ? "limit the job with a cgroup" : "leave hard_cap out on this system"});
      return;
    }
    if (context.plan().threads_may_change) detail::leave_affinity_to_the_cap(context);
    const auto held = std::make_shared<detail::confinement>(
        "hard cap", detail::cap_for(context.plan(), *inherited), *inherited);
    context.on_undo([held] { held->release(); });
    context.on_refresh([held](reins::context& later) {
      held->follow(later.plan());
      held->apply(later);
    });
    held->apply(context);
  }
};

REINS_NAMESPACE_END
