// The thread budget's environment variables, and keeping them up to date when the budget changes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "../../core/context.hpp"
#include "../os/environment.hpp"
#include "../runtimes/variables.hpp"
#include "budget.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline std::vector<variable> budget_variables(int budget) {
  std::vector<variable> all = thread_variables(budget);
  // With this ceiling, a child or an inner `limits` can only lower the budget.
  all.push_back({ceiling_variable, std::to_string(budget)});
  return all;
}

/// Replaces only the variables that still hold the budget `from`. It never adds or removes one,
/// because other threads may be in getenv.
inline void rewrite_budget_variables(int from, int to) {
  for (const variable& each : budget_variables(from)) {
    if (each.value && get_variable(each.name) == each.value) {
      rewrite_variable(each.name, std::to_string(to));
    }
  }
}

/// Rewrites the variables whenever a refresh changes the budget. Call it after export_variables.
inline void update_budget_variables_on_refresh(context& context) {
  const int first = context.plan().threads.value_or(1);
  const auto written = std::make_shared<int>(first);
  // The undo of export_variables restores only the values that it wrote, so put those back first.
  context.on_undo([written, first] { rewrite_budget_variables(*written, first); });
  context.on_refresh([&current = *written](reins::context& later) {
    const int budget = later.plan().threads.value_or(1);
    if (budget == current) return;
    rewrite_budget_variables(current, budget);
    current = budget;
    std::vector<variable> now = budget_variables(budget);
    for (variable& each : now) each.value = get_variable(each.name);
    later.report({"environment", "threads", "", assignments(now), reach::children, outcome::held});
  });
}

}  // namespace detail
REINS_NAMESPACE_END
