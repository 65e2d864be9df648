// Chooses the package of a framework to install.
#pragma once

#include <string>
#include <string_view>

#include "../detail/advice/adviser.hpp"
#include "advice.hpp"
#include "snapshot.hpp"

REINS_NAMESPACE_BEGIN

/// The newest package in the tables that fits the driver and every GPU that the mask shows. It
/// reads nothing but `taken`. `request` is a framework in any common spelling, and may pin a
/// release: "torch==2.6". Throws invalid_request if `request` cannot be read.
[[nodiscard]] inline advice advise(const snapshot& taken, std::string_view request) {
  const detail::package_request wanted(request);
  const detail::known_machine machine(taken);
  return detail::adviser(machine, wanted).advise();
}

/// The name that reins uses for a framework in any common spelling: "pytorch" for "Torch", "paddle"
/// for "paddlepaddle-gpu". Throws invalid_request, with the nearest name, if it is unknown.
[[nodiscard]] inline std::string framework_name(std::string_view spelling) {
  return detail::require_framework(spelling).name;
}

REINS_NAMESPACE_END
