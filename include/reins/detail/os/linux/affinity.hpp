// Which CPUs a thread may run on.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <sched.h>

#include <cerrno>
#include <cstddef>
#include <optional>

#include "../cpu_set.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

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

}  // namespace detail
REINS_NAMESPACE_END

#endif
