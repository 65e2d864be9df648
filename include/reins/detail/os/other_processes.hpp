// Facts about other processes, and identifiers that processes on one machine agree on.
#pragma once

#include "linux/other_processes.hpp"
#include "platform.hpp"
#include "windows/other_processes.hpp"

#if !REINS_OS_LINUX

#include <string>
#include <string_view>
#include <vector>

REINS_NAMESPACE_BEGIN
namespace detail {

inline bool is_stopped(int /*id*/) { return false; }
inline bool started_with(int /*id*/, const std::string& /*name*/, std::string_view /*value*/) {
  return false;
}

#if REINS_OS_OTHER
inline std::string quota_identity(const std::string& /*folder*/) { return {}; }
inline std::vector<int> ancestors() { return {}; }
inline std::string machine_identity() { return {}; }
#endif

}  // namespace detail
REINS_NAMESPACE_END

#endif
