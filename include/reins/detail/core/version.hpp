// Versions, compared field by field: 570.124 is newer than 570.26.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Up to four numbers. A version with fewer fields stands for all that start so: "525" matches
/// every driver of that branch. A version with no fields is unknown.
class version {
 public:
  constexpr version() = default;
  constexpr explicit version(int first) : fields_{first}, count_(1) {}
  constexpr version(int first, int second) : fields_{first, second}, count_(2) {}

  /// Reads the numbers at the start of `text`, after any blanks, quotes and "v". So "2.6.0+cu124"
  /// is 2.6.0, "v12.x" is 12, and "none" is unknown.
  explicit version(std::string_view text) {
    text = trim_value(text);
    if (starts_with(text, "v") || starts_with(text, "V")) text.remove_prefix(1);
    read(text.data(), text.data() + text.size());
  }

  /// Whether the version is known.
  constexpr explicit operator bool() const { return count_ > 0; }

  [[nodiscard]] constexpr std::size_t size() const { return count_; }

  /// Field `i`, or 0 if there are not that many.
  [[nodiscard]] constexpr int operator[](std::size_t i) const {
    return i < count_ ? fields_[i] : 0;
  }

  /// The version cut to at most `count` fields.
  [[nodiscard]] constexpr version first(std::size_t count) const {
    version cut = *this;
    if (count < count_) cut.count_ = count;
    return cut;
  }

  /// Only digits and points. Leading zeros are kept, as in "550.163.01".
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

  /// Negative, 0 or positive. Only the fields that both versions have are compared.
  [[nodiscard]] constexpr int compare(const version& other) const {
    for (std::size_t i = 0; i < count_ && i < other.count_; ++i) {
      if (fields_[i] != other.fields_[i]) return fields_[i] < other.fields_[i] ? -1 : 1;
    }
    return 0;
  }

  // Both are false if either version is unknown, or has too few fields to decide.
  [[nodiscard]] constexpr bool is_before(const version& other) const { return compare(other) < 0; }
  [[nodiscard]] constexpr bool is_after(const version& other) const { return compare(other) > 0; }

  /// Whether both versions are known, and agree in the fields that both have.
  [[nodiscard]] constexpr bool matches(const version& other) const {
    return count_ > 0 && other.count_ > 0 && compare(other) == 0;
  }

 protected:
  /// Reads numbers with points between them. Returns whether that was all of the text.
  constexpr bool read(const char* next, const char* end) {
    for (; count_ < max_fields; ++next) {
      int value = 0;
      unsigned char digits = 0;
      for (; next != end && *next >= '0' && *next <= '9'; ++next) {
        if (++digits > max_digits) return false;
        value = value * 10 + (*next - '0');
      }
      if (digits == 0) return false;
      widths_[count_] = digits;
      fields_[count_++] = value;
      if (next == end || *next != '.') return next == end;
    }
    return false;
  }

 private:
  static constexpr std::size_t max_fields = 4;
  static constexpr unsigned char max_digits = 8;

  int fields_[max_fields] = {};
  unsigned char widths_[max_fields] = {};  ///< How many digits each field was written with.
  std::size_t count_ = 0;
};

/// 124, as in "cu124", is 12.4, and 75, as in "sm_75", is 7.5.
constexpr version version_from_tenths(int tenths) { return {tenths / 10, tenths % 10}; }

/// The inverse of version_from_tenths.
constexpr int tenths_of(const version& number) { return number[0] * 10 + number[1]; }

/// The text of a number such as CUDA_VERSION: 12040 is "12.4". Empty if the number is too small to
/// be one.
inline std::string cuda_number_text(std::int64_t number) {
  if (number < 1000) return {};
  return std::to_string(number / 1000) + '.' + std::to_string(number % 1000 / 10);
}

}  // namespace detail
REINS_NAMESPACE_END
