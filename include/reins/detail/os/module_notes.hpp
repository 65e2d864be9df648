// Strings that source files put in a linker section, so that their program or shared library can
// list them at run time.
#pragma once

#include <cstddef>
#include <string_view>

#include "platform.hpp"
#include "windows/modules.hpp"

#if REINS_OS_LINUX
/// Put this before the definition of a constant string with internal linkage. It runs no code.
#define REINS_MODULE_NOTE __attribute__((used, section("reins_notes_1")))

// The linker defines these bounds for any section whose name is a C identifier.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
extern const char __start_reins_notes_1[] __attribute__((weak, visibility("hidden")));
extern const char __stop_reins_notes_1[] __attribute__((weak, visibility("hidden")));
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#elif REINS_OS_WINDOWS && defined(_MSC_VER)
#pragma section(".reins1", read)
#define REINS_MODULE_NOTE __declspec(allocate(".reins1"))
#elif REINS_OS_WINDOWS
#define REINS_MODULE_NOTE __attribute__((used, section(".reins1")))
#else
#define REINS_MODULE_NOTE [[maybe_unused]]
#endif

REINS_NAMESPACE_BEGIN
namespace detail {

/// The notes of the caller's program or shared library, separated by null bytes.
inline std::string_view module_notes() {
#if REINS_OS_LINUX
  const char* const first = __start_reins_notes_1;
  const char* const end = __stop_reins_notes_1;
  return {first, static_cast<std::size_t>(end - first)};
#elif REINS_OS_WINDOWS
  return win32::image(win32::own_module(win32::without_a_hold)).section(".reins1");
#else
  return {};
#endif
}

}  // namespace detail
REINS_NAMESPACE_END
