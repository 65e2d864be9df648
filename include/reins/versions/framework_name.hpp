// The standard name of a framework.
#pragma once

#include <string>
#include <string_view>

#include "../detail/tables/frameworks.hpp"

REINS_NAMESPACE_BEGIN

/// The name that reins uses for a framework in any common spelling: "pytorch" for "Torch", "paddle"
/// for "paddlepaddle-gpu". Throws invalid_request, with the nearest name, if it is unknown.
[[nodiscard]] inline std::string framework_name(std::string_view spelling) {
  return detail::require_framework(spelling).name;
}

REINS_NAMESPACE_END
