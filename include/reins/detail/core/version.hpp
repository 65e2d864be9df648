// Versions, compared field by field: 570.124 is newer than 570.26.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Up to four numbers. It has as many as were written, so "525" is a whole branch.
class version {
 public:
  constexpr version() = default;
  constexpr explicit version(int first) : fields_{first}, count_(1) {}
  constexpr version(int first, int second) : fields_{first, second}, count_(2) {}

  /// The numbers that `text` starts with: "2.6.0+cu124" is 2.6.0, "v12.x" is 12, and "none" has
  /// none.
  explicit version(std::string_view text) {
    constexpr std::size_t most_digits = 8;
    text = trim_value(text);
    if (starts_with(text, "v") || starts_with(text, "V")) text.remove_prefix(1);
    while (count_ < most_fields) {
      const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
      if (digits.empty() || digits.size() > most_digits) break;
      widths_[count_] = static_cast<unsigned char>(digits.size());
      fields_[count_++] = static_cast<int>(parse_integer(digits).value_or(0));
      if (text.substr(digits.size(), 1) != ".") break;
      text.remove_prefix(digits.size() + 1);
    }
  }

  /// Whether it is known.
  explicit operator bool() const { return count_ > 0; }

  [[nodiscard]] std::size_t size() const { return count_; }

  /// 0 past its end.
  [[nodiscard]] int operator[](std::size_t i) const { return i < count_ ? fields_[i] : 0; }

  [[nodiscard]] version first(std::size_t count) const {
    version cut = *this;
    if (count < count_) cut.count_ = count;
    return cut;
  }

  /// Only digits and points, with the zeros that were written.
  [[nodiscard]] std::string text() const {
    std::string text;
    for (std::size_t i = 0; i < count_; ++i) {
      const std::string digits = std::to_string(fields_[i]);
      if (i > 0) text += '.';
      if (widths_[i] > digits.size()) text.append(widths_[i] - digits.size(), '0');
      text += digits;
    }
    return text;
  }

  /// Negative, 0 or positive, by the fields that both have.
  [[nodiscard]] int compare(const version& other) const {
    for (std::size_t i = 0; i < count_ && i < other.count_; ++i) {
      if (fields_[i] != other.fields_[i]) return fields_[i] < other.fields_[i] ? -1 : 1;
    }
    return 0;
  }

  // Each is false where either is unknown, or has too few fields to tell.
  [[nodiscard]] bool is_before(const version& other) const { return compare(other) < 0; }
  [[nodiscard]] bool is_after(const version& other) const { return compare(other) > 0; }

  /// Whether both are known, and nothing tells them apart.
  [[nodiscard]] bool matches(const version& other) const {
    return count_ > 0 && other.count_ > 0 && compare(other) == 0;
  }

 private:
  static constexpr std::size_t most_fields = 4;

  int fields_[most_fields] = {};
  unsigned char widths_[most_fields] = {};
  std::size_t count_ = 0;
};

/// 124, as in "cu124", is 12.4, and 75, as in "sm_75", is 7.5.
constexpr version version_from_tenths(int tenths) { return {tenths / 10, tenths % 10}; }

inline int tenths_of(const version& number) { return number[0] * 10 + number[1]; }

/// 12040 is "12.4". Empty for what is no version.
inline std::string cuda_number_text(std::int64_t number) {
  if (number < 1000) return {};
  return std::to_string(number / 1000) + '.' + std::to_string(number % 1000 / 10);
}

}  // namespace detail
REINS_NAMESPACE_END
