#include "os/windows/command_line.hpp"

#include <algorithm>

#include "os/windows/win32.hpp"

namespace cli {
namespace {

constexpr std::wstring_view word_breaks = L" \t";

/// Backslashes count only before a quotation mark: a pair is one, and an odd one escapes the mark.
/// In the program's name nothing is escaped.
line_word word_at(std::wstring_view line, std::size_t at, bool is_name) {
  std::wstring text;
  std::size_t backslashes = 0;
  for (bool inside = false; at < line.size(); ++at) {
    const wchar_t letter = line[at];
    if (!inside && word_breaks.find(letter) != std::wstring_view::npos) break;
    if (letter != L'"') {
      text += letter;
    } else if (backslashes % 2 == 1) {
      text.replace(text.size() - backslashes / 2 - 1, std::wstring::npos, 1, letter);
    } else {
      text.resize(text.size() - backslashes / 2);
      if (inside && !is_name && line.substr(at + 1, 1) == L"\"") {
        text += line[++at];
      } else {
        inside = !inside;
      }
    }
    backslashes = letter == L'\\' && !is_name ? backslashes + 1 : 0;
  }
  return {narrow(text), at};
}

std::string as_argument(const std::string& word) {
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    text += letter;
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return text.append(backslashes, '\\') + '"';
}

}  // namespace

std::vector<line_word> words_of_line(std::wstring_view line) {
  std::vector<line_word> words;
  for (std::size_t at = 0; at < line.size();
       at = line.find_first_not_of(word_breaks, words.back().end)) {
    words.push_back(word_at(line, at, words.empty()));
  }
  return words;
}

std::wstring line_of_words(const std::vector<std::string>& words) {
  const std::string& name = words.at(0);
  std::string line = name.find_first_of(" \t") == std::string::npos ? name : '"' + name + '"';
  std::for_each(words.begin() + 1, words.end(),
                [&line](const std::string& word) { line += ' ' + as_argument(word); });
  return wide(line);
}

}  // namespace cli
