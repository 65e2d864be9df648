// The policy that sets the thread budget.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "../core/policy.hpp"
#include "../detail/core/count.hpp"
#include "../detail/cpu/budget.hpp"
#include "../detail/runtimes/budget_controller.hpp"
#include "available.hpp"

REINS_NAMESPACE_BEGIN

/// Limits the threads of every loaded runtime, and through the environment those of child
/// processes. The count is a ceiling: it is lowered to available_cpus() and to REINS_THREADS.
class cpu_threads {
 public:
  /// As many threads as there are available CPUs, or an inherited OMP_NUM_THREADS if that is lower.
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
    const auto controller = std::make_shared<detail::budget_controller>();
    detail::controller::start(context, controller);
    controller_ = controller.get();
    if (context.plan().threads_may_change) {
      context.on_refresh([asked = asked_](reins::context& later) { report_budget(later, asked); });
    }
    controller_->export_budget(context);
  }

  void apply(stage::runtimes, context& context) { controller_->install(context); }

  void apply(stage::permanent, context& context) {
    controller_->set_pools_once(context);
    context.on_refresh(
        [controller = controller_](reins::context& later) { controller->set_pools_once(later); });
  }

 private:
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
  detail::budget_controller* controller_ = nullptr;  ///< The context owns it.
};

REINS_NAMESPACE_END
