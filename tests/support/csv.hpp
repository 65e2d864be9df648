// The tables in REINS_DATA_DIR.
#pragma once

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "support/observe.hpp"

namespace support {

/// Cells by their headings.
using csv_row = std::map<std::string, std::string>;

/// Not open, and the test is skipped, if the file is not there.
inline std::ifstream open_data(const std::string& name) {
  std::ifstream file(variable("REINS_DATA_DIR").value_or(REINS_DEFAULT_DATA_DIR) + '/' + name);
  const auto need = variable("REINS_DATA_OPTIONAL") == "1" ? optional : required;
  need(file.is_open(), name + " in REINS_DATA_DIR");
  return file;
}

using csv_lines = std::vector<std::vector<std::string>>;

/// The cells of a file that is there, the headings first.
csv_lines read_lines(const std::string& name);

/// Empty, and the test is skipped, if the file is not there.
inline std::vector<csv_row> read_data(const std::string& name) {
  if (!open_data(name).is_open()) return {};
  const csv_lines cells = read_lines(name);
  std::vector<csv_row> rows(cells.size() - 1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < cells[0].size(); ++j) rows[i][cells[0][j]] = cells[i + 1].at(j);
  }
  return rows;
}

}  // namespace support
