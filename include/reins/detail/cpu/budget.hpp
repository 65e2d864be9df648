// Decides the thread budget from the request, the allowance and the environment.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "../../core/error.hpp"
#include "../../cpu/allowance.hpp"
#include "../core/count.hpp"
#include "../os/environment.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* ceiling_variable = "REINS_THREADS";

/// What `cpu_threads` publishes in the plan.
struct budget_request {
  std::optional<int> asked;
  cpu_allowance allowance;  ///< As it was before any policy narrowed it.
};

struct budget {
  int threads = 1;
  std::string lowered_by{};  ///< What lowered the request. Empty if nothing did.
};

/// Throws invalid_request if REINS_THREADS is not a count.
inline budget decide_budget(std::optional<int> asked, const cpu_allowance& allowance,
                            const environment& variables) {
  budget result{asked.value_or(allowance.count)};
  const auto lower_to = [&result](int ceiling, const std::string& source) {
    if (ceiling < result.threads) result = {ceiling, source};
  };
  lower_to(allowance.count, allowance.binding.name);

  const std::string_view ceiling = variables[ceiling_variable];
  if (!trim_value(ceiling).empty()) {
    const std::optional<int> count = parse_count(ceiling);
    if (!count) {
      throw invalid_request(std::string(ceiling_variable) + " is " + quote(ceiling) +
                            ": set it to a whole number from 1 up, or unset it");
    }
    lower_to(*count, ceiling_variable);
  }
  if (!asked) {
    // A value that OpenMP would ignore is ignored here too. In a list, the later items are for
    // nested regions.
    const std::string_view list = variables["OMP_NUM_THREADS"];
    if (const auto count = parse_count(list.substr(0, list.find(',')))) {
      lower_to(*count, "OMP_NUM_THREADS");
    }
  }
  return result;
}

}  // namespace detail
REINS_NAMESPACE_END
