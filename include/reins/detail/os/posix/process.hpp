// This process's identity.
#pragma once

#include "../platform.hpp"

#if REINS_OS_POSIX

#include <unistd.h>

#include <string>

REINS_NAMESPACE_BEGIN
namespace detail {

inline int process_id() { return ::getpid(); }

inline std::string host_name() {
  char name[256] = {};
  return ::gethostname(name, sizeof name - 1) == 0 ? name : "";
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
