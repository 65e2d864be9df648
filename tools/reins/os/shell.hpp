// Lines to paste into a shell: a POSIX shell on Linux, and PowerShell on Windows.
#pragma once

#include <string>
#include <vector>

#include "run/settings.hpp"

namespace cli {

/// Quotes the words as one command. Unprintable characters are escaped, on Linux as $'\xNN' for
/// bash and zsh.
[[nodiscard]] std::string printable_command(const std::vector<std::string>& words);

/// Commands that apply `change`, for `eval` or Invoke-Expression.
[[nodiscard]] std::string as_shell_lines(const settings_change& change);

}  // namespace cli
