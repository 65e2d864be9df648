// Texts that source files leave in their program or shared library, for the linker to gather.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <cstddef>
#include <string_view>

/// Before the definition of a constant text with internal linkage. No code runs for it.
#define REINS_MODULE_NOTE __attribute__((used, section("reins_notes_1")))

// The linker defines these round a section whose name is an identifier.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
extern const char __start_reins_notes_1[] __attribute__((weak, visibility("hidden")));
extern const char __stop_reins_notes_1[] __attribute__((weak, visibility("hidden")));
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

REINS_NAMESPACE_BEGIN
namespace detail {

/// Those of the caller's program or shared library, with null bytes between them.
inline std::string_view module_notes() {
  const char* const first = __start_reins_notes_1;
  const char* const end = __stop_reins_notes_1;
  return {first, static_cast<std::size_t>(end - first)};
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
