// How many CPUs this process may keep busy.
#pragma once

#include "../detail/cpu/cpu_facts.hpp"
#include "allowance.hpp"

REINS_NAMESPACE_BEGIN

/// The CPUs that this process may keep busy: the lowest of the calling thread's affinity, the
/// quotas of its cgroups or job object, and its scheduler's grant. Every call reads them again.
/// Thread-safe.
[[nodiscard]] inline cpu_allowance available_cpus() {
  return detail::decide_allowance(detail::read_cpu_facts());
}

REINS_NAMESPACE_END
