// Splits and joins a Windows command line by the rules of Microsoft's C runtime.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

struct line_word {
  std::string text{};
  std::size_t end = 0;  ///< The offset after the word.
};

/// The program's name comes first.
[[nodiscard]] std::vector<line_word> words_of_line(std::wstring_view line);

/// Quotes and joins the words. The first is the program's name, and must hold no quotation mark.
[[nodiscard]] std::wstring line_of_words(const std::vector<std::string>& words);

}  // namespace cli
