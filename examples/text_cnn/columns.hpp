// Works out where a table's data starts, and which columns hold the text and the label.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "text_cnn/table.hpp"

namespace text_cnn {

/// The flags that describe a file. The separator, header and columns are detected if not given.
struct file_format {
  std::string encoding;  ///< Empty for UTF-8.
  std::optional<char> separator;
  std::optional<std::size_t> header_line;  ///< From 1, or 0 for no header.
  std::string text_column;                 ///< A name, or a number from 1.
  std::string label_column;
  std::uint64_t max_bytes = std::uint64_t{256} << 20U;
};

struct layout {
  const row* header;      ///< Null if there is none.
  std::size_t first_row;  ///< The index of the first row of data.
  std::size_t text;
  std::size_t label;

  /// Such as `2 (review)`.
  [[nodiscard]] std::string describe(std::size_t column) const;
};

/// Throws an error that names the columns and the flag to use if the table is ambiguous.
[[nodiscard]] layout find_layout(const table& source, const file_format& format);

}  // namespace text_cnn
