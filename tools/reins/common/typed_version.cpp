#include "common/typed_version.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <reins/detail/core/text.hpp>
#include <reins/detail/core/version.hpp>
#include <system_error>
#include <utility>

namespace cli {
namespace {

using reins::detail::starts_with;
using reins::detail::version;

std::optional<int> parse_digits(std::string_view digits) {
  int value = 0;
  const char* const first = digits.data();
  const auto [end, error] = std::from_chars(first, first + digits.size(), value);
  if (error != std::errc{} || end != first + digits.size() || value < 0) return std::nullopt;
  return value;
}

std::optional<std::pair<int, int>> parse_two_fields(std::string_view text) {
  const std::size_t point = text.find('.');
  const std::optional<int> first = parse_digits(text.substr(0, point));
  const std::optional<int> second =
      point == std::string_view::npos ? 0 : parse_digits(text.substr(point + 1));
  if (!first || !second) return std::nullopt;
  return std::pair{*first, *second};
}

version_reading refusal(version_kind kind) {
  const char* const example = kind == version_kind::driver    ? "550.163.01"
                              : kind == version_kind::toolkit ? "12.4"
                              : kind == version_kind::cudnn   ? "9.1.0"
                                                              : "2.6.0";
  return {{}, std::string{"a version such as \""} + example + '"'};
}

/// Whether `number`, such as 9.1, could be a version that lost its last zero, such as 9.10.
bool may_lack_a_zero(const std::string& number, version_kind kind) {
  const version read{number};
  if (read.size() != 2 || number.back() == '0' || number[number.find('.') + 1] == '0') return false;
  // A driver's minor version runs from 01 to the 200s: 460.80, 384.130. Other minor versions stay
  // under 40, and CUDA's has never passed 9.
  if (kind == version_kind::driver) return read[1] < 30;
  const bool passes_nine =
      kind == version_kind::release || (kind == version_kind::cudnn && read[0] >= 9);
  return passes_nine && read[1] <= 3;
}

/// Decodes a result of cudaRuntimeGetVersion or cudnnGetVersion. Empty if `code` is not one.
std::string decode(int code, version_kind kind) {
  if (kind == version_kind::toolkit) {
    const bool valid = code >= 1000 && code < 30000 && code % 10 == 0 && code % 1000 < 100;
    return valid ? reins::detail::cuda_number_text(code) : "";
  }
  const int unit = code >= 90000 ? 10000 : 1000;
  if (code < 2000 || (code >= 9000 && code < 90000) || code >= 300000) return {};
  return version{code / unit, code % unit / 100}.text() + '.' + std::to_string(code % 100);
}

}  // namespace

version_reading read_version(std::string_view written, version_kind kind, bool is_number) {
  constexpr int least_encoded = 30;
  std::string text{reins::detail::trim(written)};
  const std::string word = reins::detail::lower(text);
  for (const char* unknown : {"", "unknown", "n/a", "na", "none", "null", "-"}) {
    if (word == unknown) return {};
  }
  if (is_number && text.find_first_not_of("0123456789.") != std::string::npos) return refusal(kind);
  if (is_number && may_lack_a_zero(text, kind)) {
    return {{}, "in quotes, since as a number it may be \"" + text + "\" or \"" + text + "0\""};
  }
  if (kind == version_kind::release) return {text};

  if (kind == version_kind::toolkit && starts_with(word, "cu")) {
    const int tag = parse_digits(word.substr(2)).value_or(0);
    text = tag >= 10 ? version{tag / 10, tag % 10}.text()
                     : text.substr(std::min(text.size(), text.find_first_of("0123456789")));
  }
  if (text.find('.') == std::string::npos) std::replace(text.begin(), text.end(), ',', '.');
  const version read{text};
  if (!read) return refusal(kind);
  if (kind == version_kind::driver) {
    // A major version below 100 is CUDA's, or the number in Windows' Device Manager.
    return read[0] >= 100 && read[0] < 10000 ? version_reading{text} : refusal(kind);
  }
  if (kind == version_kind::library || read[0] < least_encoded) return {text};
  text = read.size() == 1 || (read.size() == 2 && read[1] == 0) ? decode(read[0], kind) : "";
  return text.empty() ? refusal(kind) : version_reading{text};
}

std::optional<int> parse_whole_number(std::string_view text) {
  const auto fields = parse_two_fields(text);
  return fields && fields->second == 0 ? std::optional{fields->first} : std::nullopt;
}

std::optional<reins::compute_capability> parse_capability(std::string_view text) {
  constexpr int least_undotted = 30;  // Such as 75, typed for 7.5.
  const auto fields = parse_two_fields(text);
  if (!fields || fields->first == 0 || fields->first >= least_undotted || fields->second > 9) {
    return std::nullopt;
  }
  return reins::compute_capability{fields->first, fields->second};
}

}  // namespace cli
