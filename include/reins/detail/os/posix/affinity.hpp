// Which CPUs a thread may run on. Of the POSIX systems, only Linux can read and set that.
#pragma once

#include "../platform.hpp"

#if REINS_OS_POSIX

#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <optional>
#include <string>

#include "../cpu_set.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

#if REINS_OS_LINUX

/// `thread` may also be a process id. No value if it has ended, or if the call is not permitted.
inline std::optional<cpu_set> get_affinity(int thread) {
  return cpu_set::read([thread](std::size_t bytes, cpu_set::word* words) {
    return ::sched_getaffinity(thread, bytes, reinterpret_cast<cpu_set_t*>(words)) == 0 ? 0 : errno;
  });
}

inline bool set_affinity(int thread, const cpu_set& cpus) {
  return ::sched_setaffinity(thread, cpus.bytes(),
                             reinterpret_cast<const cpu_set_t*>(cpus.data())) == 0;
}

/// The CPU that is running the caller, or -1.
inline int current_cpu() { return ::sched_getcpu(); }

#else

inline std::optional<cpu_set> get_affinity(int /*thread*/) { return std::nullopt; }
inline bool set_affinity(int /*thread*/, const cpu_set& /*cpus*/) { return false; }
inline int current_cpu() { return -1; }

#endif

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
