// The `cpu_threads{}` that `fair_share` and `per_rank` add when the user wrote none.
#pragma once

#include <optional>

#include "../../core/policy.hpp"
#include "../../cpu/threads.hpp"
#include "../cpu/budget.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class implied_budget {
 public:
  void imply(plan& plan) {
    if (plan.threads_asked != thread_request::none) return;
    if (plan.threads) own_ = cpu_threads{*plan.threads};  // A user's own policy has set it.
    own_.declare(plan);
    implied_ = true;
  }

  template <class Stage>
  void apply(Stage stage, context& context) {
    if (implied_) own_.apply(stage, context);
  }

 private:
  cpu_threads own_;
  bool implied_ = false;
};

/// Decides the budget again without OMP_NUM_THREADS, for when a tool and not the user set it.
inline void ignore_openmp_default(plan& plan) {
  if (plan.threads_asked != thread_request::available) return;
  environment variables = environment::current();
  variables.set({"OMP_NUM_THREADS", std::nullopt});
  const budget decided = decide_budget(std::nullopt, available_cpus(), variables);
  plan.threads = decided.threads;
  plan.threads_lowered_by = decided.lowered_by;
}

}  // namespace detail
REINS_NAMESPACE_END
