#include "text_cnn/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <stdexcept>

namespace text_cnn {
namespace {

using namespace std::string_view_literals;

enum class character { blank, word_part, symbol };

character kind_of(utf8proc_int32_t code) {
  if (code >= 0x2E80 && code <= 0x9FFF) return character::symbol;  // ideographs and kana
  switch (utf8proc_category_string(code)[0]) {
    case 'L':
    case 'M':
    case 'N':
      return character::word_part;
    case 'P':
    case 'S':
      return character::symbol;
    default:
      return character::blank;
  }
}

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

}  // namespace

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

std::string_view trim(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const auto space : {" "sv, "\t"sv, "\n"sv, "\u00A0"sv, "\u200B"sv, "\uFEFF"sv}) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string fold(std::string_view text) {
  if (text.empty()) return {};
  constexpr auto nfkc_casefold = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  utf8proc_uint8_t* folded = nullptr;
  const auto size = utf8proc_map(bytes_of(text), std::ssize(text), &folded, nfkc_casefold);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner{folded, std::free};
  if (size < 0) throw std::runtime_error{utf8proc_errmsg(size)};
  return {folded, folded + size};
}

std::vector<std::string> split_words(std::string_view text) {
  const std::string folded = fold(text);
  std::vector<std::string> words;
  bool inside_word = false;
  for (std::string_view rest = folded; !rest.empty();) {
    utf8proc_int32_t code = 0;
    const auto size =
        static_cast<std::size_t>(utf8proc_iterate(bytes_of(rest), std::ssize(rest), &code));
    const bool apostrophe = code == '\'' || code == 0x2019;
    const character kind = kind_of(code);
    if (kind != character::blank) {
      if (!inside_word || kind == character::symbol) words.emplace_back();
      words.back() += apostrophe ? "'" : rest.substr(0, size);
    }
    inside_word = kind == character::word_part || apostrophe;
    rest.remove_prefix(size);
  }
  return words;
}

}  // namespace text_cnn
