// Text for people.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

/// With control characters, marks that reorder text, and bytes that are not UTF-8, written as \xNN.
[[nodiscard]] std::string printable(std::string_view text);

/// Printable text, cut into the rows that it takes in a window. There is at least one.
[[nodiscard]] std::vector<std::string> rows_within(std::string_view text, std::size_t columns);

/// Whether standard output is a terminal that knows escape sequences.
[[nodiscard]] bool is_smart_terminal();

enum class colour { bold = 1, red = 31, green = 32, yellow = 33, cyan = 36 };

/// printable(text), in colour if standard output is a terminal that has it and NO_COLOR is unset or
/// empty.
[[nodiscard]] std::string painted(std::string_view text, colour wanted);

using table_row = std::vector<std::string>;

/// Aligns rows of equal length, of which the first holds the headings. An empty cell is a dash,
/// and a column of nothing else is left out. It ends in a newline.
[[nodiscard]] std::string table_text(const std::vector<table_row>& rows);

}  // namespace cli
