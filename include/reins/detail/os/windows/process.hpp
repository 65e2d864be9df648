// This process's identity.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <string>

#include "api.hpp"
#include "modules.hpp"
#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline int process_id() { return static_cast<int>(win32::api().process_id()); }

inline std::string host_name() {
  constexpr int dns_host_name = 1;  // ComputerNameDnsHostname
  wchar_t name[256] = {};
  win32::dword size = 256;
  return win32::api().computer_name(dns_host_name, name, &size) != 0 ? win32::narrow(name) : "";
}

inline std::string own_executable() { return win32::module_path(nullptr); }

}  // namespace detail
REINS_NAMESPACE_END

#endif
