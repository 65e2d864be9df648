// This process: its identity, and executing it again.
#pragma once

#include "environment.hpp"
#include "linux/process.hpp"
#include "platform.hpp"
#include "posix/process.hpp"
#include "windows/process.hpp"

#if !REINS_OS_LINUX

#include <string>

REINS_NAMESPACE_BEGIN
namespace detail {

inline bool is_privileged() { return false; }
inline bool is_forked_copy() { return false; }

inline std::string execute_again(const char* const* /*argv*/, const environment& /*variables*/) {
  return "this system cannot";
}

#if REINS_OS_OTHER
inline std::string own_executable() { return {}; }
#endif

}  // namespace detail
REINS_NAMESPACE_END

#endif
