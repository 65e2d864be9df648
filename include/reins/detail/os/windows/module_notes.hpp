// Strings that source files put in a linker section, so that their program or DLL can list them at
// run time.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <string_view>

#include "modules.hpp"

#ifdef _MSC_VER
#pragma section(".reins1", read)
#define REINS_MODULE_NOTE __declspec(allocate(".reins1"))
#else
#define REINS_MODULE_NOTE __attribute__((used, section(".reins1")))
#endif

REINS_NAMESPACE_BEGIN
namespace detail {

inline std::string_view module_notes() {
  return win32::image(win32::own_module(win32::without_a_hold)).section(".reins1");
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
