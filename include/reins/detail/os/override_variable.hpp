// Sets an environment variable until `limits` ends.
#pragma once

#include <optional>
#include <string>

#include "../../core/context.hpp"
#include "environment.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Implements reins::set_variable.
inline bool override_variable(context& context, const std::string& name,
                              const std::optional<std::string>& value) {
  if (context.plan().guest) return false;
  const std::optional<std::string> before = get_variable(name);
  // On Windows, a C runtime's copy may still differ.
  if (before == value && !on_windows) return true;
  context.on_undo([name, value, before] {
    if (get_variable(name) == value) write_variable(name, before);
  });
  write_variable(name, value);
  return true;
}

}  // namespace detail
REINS_NAMESPACE_END
