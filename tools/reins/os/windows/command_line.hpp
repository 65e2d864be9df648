// A Windows program gets its arguments as one line. Microsoft's C runtime has the rules for it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

struct line_word {
  std::string text{};
  std::size_t end = 0;  ///< In the line.
};

/// The program's name comes first.
[[nodiscard]] std::vector<line_word> words_of_line(std::wstring_view line);

/// The line that has these words. The first, which names the program, holds no quotation mark.
[[nodiscard]] std::wstring line_of_words(const std::vector<std::string>& words);

}  // namespace cli
