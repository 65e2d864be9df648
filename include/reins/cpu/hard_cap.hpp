// The policy that has the kernel enforce the thread budget.
#pragma once

#include "../core/error.hpp"
#include "../core/plan.hpp"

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
};

REINS_NAMESPACE_END
