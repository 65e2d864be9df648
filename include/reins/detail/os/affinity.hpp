// Which CPUs a thread may run on.
#pragma once

#include "cpu_set.hpp"
#include "linux/affinity.hpp"
#include "platform.hpp"
#include "posix/affinity.hpp"
#include "windows/affinity.hpp"

#if REINS_OS_OTHER

#include <optional>

REINS_NAMESPACE_BEGIN
namespace detail {

inline std::optional<cpu_set> get_affinity(int /*thread*/) { return std::nullopt; }
inline bool set_affinity(int /*thread*/, const cpu_set& /*cpus*/) { return false; }
inline int current_cpu() { return -1; }

}  // namespace detail
REINS_NAMESPACE_END

#endif
