// Reads the tables, which are text so that a file that includes them pays nothing to compile them.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "../core/text.hpp"
#include "../core/version.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A line of cells, which blanks separate. A dash is an empty cell.
class table_row {
 public:
  explicit table_row(std::string_view line) : cells_(split(line, " ")) {}

  [[nodiscard]] std::string_view text(std::size_t column) const {
    return cells_.at(column) == "-" ? std::string_view() : cells_[column];
  }

  [[nodiscard]] version operator[](std::size_t column) const { return version(text(column)); }

 private:
  std::vector<std::string_view> cells_;
};

/// Each row but the heading, made into a `Row`.
template <class Row>
std::vector<Row> read_table(const char* table) {
  std::vector<Row> rows;
  for (const std::string_view line : split(table, "\n")) {
    if (line[0] != '#') rows.emplace_back(table_row(line));
  }
  return rows;
}

}  // namespace detail
REINS_NAMESPACE_END
