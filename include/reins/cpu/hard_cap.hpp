// The policy that has the kernel enforce the thread budget.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "../core/error.hpp"
#include "../core/policy.hpp"
#include "../detail/cpu/confinement.hpp"
#include "../detail/cpu/placement.hpp"

REINS_NAMESPACE_BEGIN

/// Confines every thread and child process to as many CPUs as the budget of `cpu_threads`. This
/// also bounds code that no runtime setting reaches. In exchange, the kernel can no longer move the
/// job to an idle CPU outside that set.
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
    if (context.plan().threads_may_change) detail::disable_openmp_affinity(context);
    const auto cap = std::make_shared<detail::confinement>(
        "hard cap", detail::cap_for(context.plan(), *inherited), *inherited);
    context.on_undo([cap] { cap->release(); });  // This callback owns the cap.
    context.on_refresh([&cap = *cap](reins::context& later) {
      cap.follow(later.plan());
      cap.apply(later);
    });
    cap->apply(context);
  }
};

REINS_NAMESPACE_END
