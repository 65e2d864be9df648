// Mistyped commands, flags and values, and what was probably meant.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cli {

/// "'X' is not WHAT. The nearest is A, of A, B, C". `valid` is not empty.
[[nodiscard]] std::string not_one_of(const std::string& typed, const std::string& what,
                                     const std::vector<std::string>& valid);

/// The nearest of `valid`, ignoring case and leading dashes. `valid` is not empty.
[[nodiscard]] const std::string& nearest(std::string_view typed,
                                         const std::vector<std::string>& valid);

}  // namespace cli
