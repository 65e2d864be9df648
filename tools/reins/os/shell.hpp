// Lines to paste into a shell: a POSIX shell on Linux, and PowerShell on Windows.
#pragma once

#include <string>
#include <vector>

#include "run/settings.hpp"

namespace cli {

/// A word that is not printable is escaped, on Linux in the form $'\xNN' of bash and zsh.
[[nodiscard]] std::string printable_command(const std::vector<std::string>& words);

/// For `eval`, or Invoke-Expression.
[[nodiscard]] std::string as_shell_lines(const settings_change& change);

}  // namespace cli
