// Which frameworks a command's Python has, from folder names alone: starting Python to ask would
// take longer than all the rest of `reins run`.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace cli {

struct installed_packages {
  /// By the name that each is imported under. Empty where the version is not known.
  std::map<std::string, std::string> versions{};
  /// The program is no Python, so these are the packages of one among its arguments, or on PATH. A
  /// wrapper may start another.
  bool guessed = true;
};

/// Looks for each of `packages`. `command` may be empty.
[[nodiscard]] installed_packages find_installed(const std::vector<std::string>& command,
                                                const std::vector<std::string>& packages);

}  // namespace cli
