// Works out where a table's data starts, and which columns hold the text and the label.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "text_cnn/table.hpp"

namespace text_cnn {

/// What the user says of a file. Whatever is left empty is detected.
struct file_format {
  std::string encoding;
  std::optional<char> separator;
  std::optional<std::size_t> header_line;  ///< From 1, or 0 for no header.
  std::string text_column;                 ///< A name, or a number from 1.
  std::string label_column;
};

struct layout {
  const row* header;      ///< Null if there is none.
  std::size_t first_row;  ///< The index of the first row of data.
  std::size_t text;
  std::size_t label;

  /// Such as `2 (review)`.
  [[nodiscard]] std::string describe(std::size_t column) const;
};

/// Throws, naming the columns and the flag to use, where more than one reading is plausible.
[[nodiscard]] layout find_layout(const table& source, const file_format& format);

}  // namespace text_cnn
