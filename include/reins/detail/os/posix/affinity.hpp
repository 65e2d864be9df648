// Affinity helpers for systems where a new thread inherits its creator's affinity.
#pragma once

#include "../platform.hpp"

#if REINS_OS_POSIX

#include <unistd.h>

#include <string>

#include "../cpu_set.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline int online_cpus() {
  const long count = ::sysconf(_SC_NPROCESSORS_ONLN);
  return count > 0 ? static_cast<int>(count) : 1;
}

/// The part of `allowed` from which a cap of `count` CPUs should be chosen.
inline cpu_set cpus_for_a_cap(const cpu_set& allowed, int /*count*/) { return allowed; }

/// Keeps future threads and children on a set of CPUs, once the current threads are on it. POSIX
/// needs nothing for that, because they inherit the affinity.
struct process_bound {
  [[nodiscard]] bool narrow(const cpu_set& /*cpus*/) const { return true; }
  void release() const {}
};

/// The command that starts a program on `cpus`.
inline std::string affinity_command(const cpu_set& cpus) { return "taskset -c " + cpus.text(); }

}  // namespace detail
REINS_NAMESPACE_END

#endif
