// What holds of affinity wherever a new thread takes that of its maker.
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

/// Those of `allowed` from which a cap of `count` CPUs is best chosen.
inline cpu_set cpus_for_a_cap(const cpu_set& allowed, int /*count*/) { return allowed; }

/// Keeps the threads and children that are started from now on inside a set of CPUs, given that
/// the present threads are. Here they inherit that.
struct process_bound {
  [[nodiscard]] bool narrow(const cpu_set& /*cpus*/) const { return true; }
  void release() const {}
};

/// The command that starts a program on `cpus`.
inline std::string affinity_command(const cpu_set& cpus) { return "taskset -c " + cpus.text(); }

}  // namespace detail
REINS_NAMESPACE_END

#endif
