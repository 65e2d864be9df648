// Text for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cli {

/// With control characters, and bytes that are not UTF-8, written as \xNN.
[[nodiscard]] std::string printable(std::string_view text);

using table_row = std::vector<std::string>;

/// Aligns rows of equal length, of which the first holds the headings. An empty cell is a dash,
/// and a column of nothing else is left out. It ends in a newline.
[[nodiscard]] std::string table_text(const std::vector<table_row>& rows);

}  // namespace cli
