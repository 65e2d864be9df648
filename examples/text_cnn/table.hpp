// Splits delimited text into rows and cells.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace text_cnn {

struct row {
  std::size_t line;                ///< Where it starts, from 1.
  std::vector<std::string> cells;  ///< Trimmed.
  bool open_quote = false;         ///< A cell opens a quote that is never closed.
  std::size_t last_line = line;    ///< Later than `line` if a quoted cell holds line breaks.

  /// The number of cells up to the last non-empty one.
  [[nodiscard]] std::size_t used() const;
};

struct table {
  char separator;
  std::vector<row> rows;  ///< Without the blank ones.
  std::size_t width = 0;  ///< The usual cell count, without empty last columns.

  [[nodiscard]] bool fits(const row& candidate) const;
};

/// Without a `separator`, takes whichever of tab, comma, semicolon and bar gives the most regular
/// table. Throws if none gives a table, or if two do equally well.
[[nodiscard]] table parse_table(std::string_view text, std::optional<char> separator);

}  // namespace text_cnn
