// The thread budget.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "../core/policy.hpp"
#include "../detail/core/count.hpp"
#include "../detail/cpu/budget.hpp"
#include "../detail/runtimes/budget_tuner.hpp"
#include "../detail/runtimes/variables.hpp"
#include "available.hpp"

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

  void declare(plan& plan) {
    plan.claim("the thread budget", "cpu_threads{" + (asked_ ? std::to_string(*asked_) : "") + '}');
    allowance_ = available_cpus();
    const detail::budget budget =
        detail::decide_budget(asked_, allowance_, detail::environment::current());
    plan.threads = budget.threads;
    plan.threads_asked = asked_ ? thread_request::number : thread_request::available;
    plan.threads_lowered_by = budget.lowered_by;
  }

  void apply(stage::environment, context& context) {
    report_allowance(context);
    report_budget(context, asked_);
    tuner_ = detail::tuner::start<detail::budget_tuner>(context);
    detail::export_variables(context, "threads", variables(context.plan().threads.value_or(1)));
    if (context.plan().threads_may_change) follow_share(context);
  }

  void apply(stage::runtimes, context& context) { tuner_->install(context); }

  void apply(stage::permanent, context& context) {
    tuner_->set_pools_once(context);
    context.on_refresh([tuner = tuner_](reins::context& later) { tuner->set_pools_once(later); });
  }

 private:
  static std::vector<detail::variable> variables(int budget) {
    std::vector<detail::variable> all = detail::thread_variables(budget);
    // So that a child, or an inner `limits`, can only narrow the budget.
    all.push_back({detail::ceiling_variable, std::to_string(budget)});
    return all;
  }

  /// Only values that are still ours are replaced, since other threads may be in getenv.
  static void rewrite_variables(int from, int to) {
    for (const detail::variable& each : variables(from)) {
      if (each.value && detail::get_variable(each.name) == each.value) {
        detail::rewrite_variable(each.name, std::to_string(to));
      }
    }
  }

  void follow_share(context& context) const {
    context.on_refresh([asked = asked_](reins::context& later) { report_budget(later, asked); });
    if (context.plan().guest) return;
    const int first = context.plan().threads.value_or(1);
    const auto written = std::make_shared<int>(first);
    // Back to the values that export_variables knows as its own.
    context.on_undo([written, first] { rewrite_variables(*written, first); });
    context.on_refresh([written](reins::context& later) {
      const int budget = later.plan().threads.value_or(1);
      if (budget == *written) return;
      rewrite_variables(*written, budget);
      *written = budget;
      std::vector<detail::variable> now = variables(budget);
      for (detail::variable& each : now) each.value = detail::get_variable(each.name);
      later.report(
          {"environment", "threads", "", detail::assignments(now), reach::children, outcome::held});
    });
  }

  void report_allowance(context& context) const {
    context.report({"CPUs", "available", "", allowance_.text(), reach::none, outcome::note});
    if (!allowance_.skipped.empty()) {
      context.report({"CPUs", "skipped", "", detail::join(allowance_.skipped, "; "), reach::none,
                      outcome::note});
    }
  }

  static void report_budget(context& context, std::optional<int> asked) {
    const std::string& cause = context.plan().threads_lowered_by;
    context.report({"budget", "threads", asked ? std::to_string(*asked) : "all available",
                    std::to_string(context.plan().threads.value_or(1)) +
                        (cause.empty() ? "" : ", lowered by " + cause)});
  }

  std::optional<int> asked_;
  cpu_allowance allowance_;
  detail::budget_tuner* tuner_ = nullptr;  ///< The context owns it.
};

REINS_NAMESPACE_END
