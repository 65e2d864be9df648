// The thread budget.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "../core/count.hpp"
#include "../core/policy.hpp"
#include "available.hpp"
#include "budget.hpp"
#include "budget_tuner.hpp"
#include "variables.hpp"

REINS_NAMESPACE_BEGIN

/// One ceiling on the threads of every loaded runtime, and through the environment on those of
/// children. It is lowered to available_cpus() and to REINS_THREADS.
class cpu_threads {
 public:
  /// As many as are available, or an inherited OMP_NUM_THREADS if that is less.
  cpu_threads() = default;

  /// Throws invalid_request unless `count` is at least 1.
  template <class Integer, class = std::enable_if_t<std::is_arithmetic_v<Integer>>>
  explicit cpu_threads(Integer count) : asked_(detail::checked_count(count, "cpu_threads")) {}

  REINS_LAZY void declare(plan& plan) {
    plan.claim("the thread budget", "cpu_threads{" + (asked_ ? std::to_string(*asked_) : "") + '}');
    allowance_ = available_cpus();
    budget_ = detail::decide_budget(asked_, allowance_, detail::environment::current());
    plan.threads = budget_.threads;
  }

  REINS_LAZY void apply(stage::environment, context& context) {
    report_budget(context);
    tuner_ = std::make_shared<detail::budget_tuner<>>(budget_.threads);
    detail::tuner<>::start(tuner_, context);
    std::vector<detail::variable> variables = detail::thread_variables(budget_.threads);
    // So that a child, or an inner `limits`, can only narrow the budget.
    variables.push_back({detail::ceiling_variable, std::to_string(budget_.threads)});
    detail::export_variables(context, "threads", variables);
  }

  REINS_LAZY void apply(stage::runtimes, context& context) {
    detail::tuner<>::install(tuner_, context);
  }

  REINS_LAZY void apply(stage::permanent, context& context) {
    tuner_->set_pools_once(context);
    context.on_refresh([tuner = tuner_](reins::context& later) { tuner->set_pools_once(later); });
  }

 private:
  REINS_LAZY void report_budget(context& context) const {
    context.report({"CPUs", "available", "", allowance_.text(), reach::none, outcome::note});
    if (!allowance_.skipped.empty()) {
      context.report({"CPUs", "skipped", "", detail::join(allowance_.skipped, "; "), reach::none,
                      outcome::note});
    }
    const std::string cause =
        budget_.lowered_by.empty() ? "" : ", lowered by " + budget_.lowered_by;
    context.report({"budget", "threads", asked_ ? std::to_string(*asked_) : "all available",
                    std::to_string(budget_.threads) + cause});
  }

  std::optional<int> asked_;
  cpu_allowance allowance_;
  detail::budget budget_;
  std::shared_ptr<detail::budget_tuner<>> tuner_;
};

REINS_NAMESPACE_END
