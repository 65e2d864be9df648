#include "text_cnn/unicode.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>

namespace text_cnn {
namespace {

using namespace std::string_view_literals;

constexpr auto byte_order_mark = "\xEF\xBB\xBF"sv;

/// Nothing if the bytes are not valid in `from`.
std::optional<std::string> convert(std::string_view bytes, const std::string& from,
                                   const char* to = "UTF-8") {
  iconv_t converter = ::iconv_open(to, from.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw std::runtime_error{"the encoding " + from + " is unknown. `iconv -l` lists the names."};
  }
  std::string input{bytes};
  std::string output(4 * bytes.size(), '\0');
  char* next_in = input.data();
  char* next_out = output.data();
  std::size_t left_in = input.size();
  std::size_t left_out = output.size();
  ::iconv(converter, &next_in, &left_in, &next_out, &left_out);
  ::iconv_close(converter);
  if (left_in != 0) return std::nullopt;
  output.resize(output.size() - left_out);
  return output;
}

/// UTF-16 or UTF-32, or empty for an encoding in which ASCII is itself.
std::string wide_encoding(std::string_view bytes) {
  constexpr std::array marks{
      std::pair{"\xFF\xFE\0\0"sv, "UTF-32LE"}, std::pair{"\0\0\xFE\xFF"sv, "UTF-32BE"},
      std::pair{"\xFF\xFE"sv, "UTF-16LE"}, std::pair{"\xFE\xFF"sv, "UTF-16BE"}};
  for (const auto& [mark, name] : marks) {
    if (bytes.starts_with(mark)) return name;
  }
  // Without a mark, the zero halves of UTF-16's ASCII characters all fall on one side.
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < bytes.size(); ++i) zeros[i % 2] += bytes[i] == '\0' ? 1U : 0U;
  const std::size_t many = bytes.size() / 16 + 8 * std::min(zeros[0], zeros[1]);
  if (zeros[1] > many) return "UTF-16LE";
  return zeros[0] > many ? "UTF-16BE" : "";
}

std::string unify_line_ends(std::string_view text) {
  std::string unified;
  char previous = '\0';
  for (const char c : text) {
    if (c != '\n' || previous != '\r') unified += c == '\r' ? '\n' : c;
    previous = c;
  }
  return unified;
}

std::string line_to_utf8(std::string_view line) {
  // Joining files leaves marks in the middle.
  while (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  if (convert(line, "UTF-8", "UTF-16LE")) return std::string{line};
  if (auto text = convert(line, "WINDOWS-1252")) return *std::move(text);
  return convert(line, "ISO-8859-1").value();
}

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

std::string decode(std::string_view bytes, const std::string& encoding) {
  std::string text{bytes};
  if (const std::string name = encoding.empty() ? wide_encoding(bytes) : encoding; !name.empty()) {
    auto converted = convert(bytes, name);
    if (!converted) {
      throw std::runtime_error{"it is cut off, or is not " + name + ". See --encoding."};
    }
    text = *std::move(converted);
  }
  if (text.find('\0') != std::string::npos) {
    throw std::runtime_error{
        "it is not text. Unpack an archive first, and export a spreadsheet as CSV."};
  }
  if (text.ends_with('\x1A')) text.pop_back();  // the end-of-file mark of DOS
  const std::string unified = unify_line_ends(text);
  std::string decoded;
  for (const std::string_view line : split_lines(unified)) decoded += line_to_utf8(line) + '\n';
  return decoded;
}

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
    for (const auto space : {" "sv, "\t"sv, "\n"sv, "\u00A0"sv, "\u200B"sv, byte_order_mark}) {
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
