// This process: its identity, and executing it again.
#pragma once

#include "platform.hpp"

#if REINS_OS_POSIX
#include <unistd.h>
#endif

#include <string>

#include "environment.hpp"
#include "linux/process.hpp"
#include "windows/modules.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

#if REINS_OS_WINDOWS

inline int process_id() { return static_cast<int>(win32::api().process_id()); }

inline std::string host_name() {
  constexpr int dns_host_name = 1;  // ComputerNameDnsHostname
  wchar_t name[256] = {};
  win32::dword size = 256;
  return win32::api().computer_name(dns_host_name, name, &size) != 0 ? win32::narrow(name) : "";
}

inline std::string own_executable() { return win32::module_path(nullptr); }

#else

inline int process_id() { return ::getpid(); }

inline std::string host_name() {
  char name[256] = {};
  return ::gethostname(name, sizeof name - 1) == 0 ? name : "";
}

#endif

#if !REINS_OS_LINUX
inline bool is_privileged() { return false; }
inline bool is_forked_copy() { return false; }

inline std::string execute_again(const char* const* /*argv*/, const environment& /*variables*/) {
  return "this system cannot";
}
#endif

#if REINS_OS_OTHER
inline std::string own_executable() { return {}; }
#endif

}  // namespace detail
REINS_NAMESPACE_END
