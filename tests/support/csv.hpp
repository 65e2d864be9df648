// The tables in REINS_DATA_DIR.
#pragma once

#include <csv.h>

#include <fstream>
#include <iterator>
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
  required(file.is_open(), name + " in REINS_DATA_DIR");
  return file;
}

/// Empty, and the test is skipped, if the file is not there.
inline std::vector<csv_row> read_data(const std::string& name) {
  std::ifstream file = open_data(name);
  if (!file.is_open()) return {};

  using lines = std::vector<std::vector<std::string>>;
  const std::string text{std::istreambuf_iterator<char>(file), {}};
  lines cells(1);
  const auto add_cell = [](void* cell, std::size_t size, void* all) {
    static_cast<lines*>(all)->back().emplace_back(static_cast<char*>(cell), size);
  };
  const auto end_line = [](int, void* all) { static_cast<lines*>(all)->emplace_back(); };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT);
  csv_parse(&parser, text.data(), text.size(), add_cell, end_line, &cells);
  csv_fini(&parser, add_cell, end_line, &cells);
  csv_free(&parser);

  std::vector<csv_row> rows(cells.size() - 2);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < cells[0].size(); ++j) rows[i][cells[0][j]] = cells[i + 1].at(j);
  }
  return rows;
}

}  // namespace support
