// Runs a program and captures its output.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

inline constexpr std::size_t most_captured = std::size_t{1} << 20U;

/// Returns the program's output and errors, read until `last` appears, the program ends or
/// `most_captured` bytes have arrived. If the program cannot start, returns the reason instead. No
/// value on a timeout. `words[0]` is the program's path, and no shell is used. On return the
/// program is killed with its children, because a version manager's wrapper starts some.
[[nodiscard]] std::optional<std::string> capture(std::vector<std::string> words,
                                                 std::string_view last,
                                                 std::chrono::milliseconds deadline);

}  // namespace cli
