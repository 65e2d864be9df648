// Runs a program for what it prints.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

inline constexpr std::size_t most_captured = std::size_t{1} << 20U;

/// Its output and errors until `last`, its end or `most_captured` bytes, or else why it did not
/// start. No value if the time runs out first. `words[0]` is its path, and no shell reads it. It is
/// ended on return, with its children, since a version manager's wrapper has some.
[[nodiscard]] std::optional<std::string> capture(std::vector<std::string> words,
                                                 std::string_view last,
                                                 std::chrono::milliseconds deadline);

}  // namespace cli
