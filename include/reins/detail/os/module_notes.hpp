// Strings that source files put in a linker section, so that their program or shared library can
// list them at run time.
#pragma once

#include "linux/module_notes.hpp"
#include "platform.hpp"
#include "windows/module_notes.hpp"

#if REINS_OS_OTHER

#include <string_view>

#define REINS_MODULE_NOTE [[maybe_unused]]

REINS_NAMESPACE_BEGIN
namespace detail {

inline std::string_view module_notes() { return {}; }

}  // namespace detail
REINS_NAMESPACE_END

#endif
