// Chooses the CPUs for a hard cap and for a pool's pinned workers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "../../core/plan.hpp"
#include "../os/affinity.hpp"
#include "../os/topology.hpp"
#include "inherited_affinity.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Up to `count` of the allowed CPUs: first one from each core, then their other hardware threads.
/// The order begins at `start`, the CPU that the kernel chose for this process, so that jobs do not
/// all take CPU 0. `core_of(cpu)` returns the hardware threads of that CPU's core.
template <class CoreOf>
std::vector<int> spread_over_cores(const cpu_set& allowed, int count, int start,
                                   const CoreOf& core_of) {
  const std::vector<int> cpus = allowed.cpus();
  const auto first =
      static_cast<std::size_t>(std::lower_bound(cpus.begin(), cpus.end(), start) - cpus.begin());

  std::vector<int> ordered;
  cpu_set chosen;
  cpu_set busy_cores;
  for (const bool share_cores : {false, true}) {
    for (std::size_t i = 0; i < cpus.size() && count > 0; ++i) {
      const int cpu = cpus[(first + i) % cpus.size()];
      if (chosen.contains(cpu) || (!share_cores && busy_cores.contains(cpu))) continue;
      chosen.add(cpu);
      ordered.push_back(cpu);
      --count;
      if (!share_cores) busy_cores.add(core_of(cpu));
    }
  }
  return ordered;
}

/// The CPUs for a hard cap: those that the plan names, or else as many of `allowed` as the budget.
inline cpu_set cap_for(const plan& plan, const cpu_set& allowed) {
  if (!plan.capped_cpus.empty()) return cpu_set(plan.capped_cpus);
  const int count = plan.threads.value_or(1);
  return cpu_set(spread_over_cores(cpus_for_a_cap(allowed, count), count, current_cpu(), &core_of));
}

/// The CPUs that the plan binds this rank to, or else the inherited affinity.
inline std::optional<cpu_set> allowed_cpus(const plan& plan) {
  if (plan.bound_cpus.empty()) return inherited_affinity();
  return cpu_set(plan.bound_cpus);
}

}  // namespace detail
REINS_NAMESPACE_END
