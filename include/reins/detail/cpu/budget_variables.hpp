// The environment variables that carry the thread budget.
#pragma once

#include <string>
#include <vector>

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

}  // namespace detail
REINS_NAMESPACE_END
