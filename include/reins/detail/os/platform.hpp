// Detects the operating system.
//
// Each header in os/ provides the same names on every system. It holds short implementations
// itself, and includes longer ones from linux/, windows/ and posix/, each of which is empty on
// other systems. Systems other than Linux and Windows get fallbacks, which mostly report "unknown"
// or "unsupported". Contracts are written on the Linux or POSIX implementation.
#pragma once

#include "../../core/config.hpp"

#if defined(__linux__) && !defined(__ANDROID__)
#define REINS_OS_LINUX 1
#else
#define REINS_OS_LINUX 0
#endif

#ifdef _WIN32
#define REINS_OS_WINDOWS 1
#else
#define REINS_OS_WINDOWS 0
#endif

#define REINS_OS_POSIX (!REINS_OS_WINDOWS)
#define REINS_OS_OTHER (REINS_OS_POSIX && !REINS_OS_LINUX)

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr bool on_linux = REINS_OS_LINUX != 0;
inline constexpr bool on_windows = REINS_OS_WINDOWS != 0;

inline constexpr const char* system_name = on_linux ? "linux" : on_windows ? "windows" : "other";

/// Whether `relaunch` can work.
inline constexpr bool can_execute_again = on_linux;

/// Whether this compiler uses Microsoft's name mangling and exception handling.
#ifdef _MSC_VER
inline constexpr bool has_microsoft_abi = true;
#else
inline constexpr bool has_microsoft_abi = false;
#endif

}  // namespace detail
REINS_NAMESPACE_END
