// Counts: whole numbers from 1 up, given as any integer type or as text.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "error.hpp"
#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr int largest_count = (std::numeric_limits<int>::max)();

template <class T>
inline constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// Throws invalid_request, naming `what` and the value, unless it is from 1 to largest_count.
template <class Integer>
int checked_count(Integer value, const char* what) {
  static_assert(is_integer<Integer>, "reins: a count is an integer, not a fraction, text or bool");
  if (value < 1 || static_cast<std::uintmax_t>(value) > std::uintmax_t{largest_count}) {
    throw invalid_request(std::string(what) + " must be from 1 to " +
                          std::to_string(largest_count) + ", not " + std::to_string(value));
  }
  return static_cast<int>(value);
}

inline std::optional<int> parse_count(std::string_view text) {
  const std::optional<std::int64_t> value = parse_integer(trim_value(text));
  if (!value || *value < 1 || *value > largest_count) return std::nullopt;
  return static_cast<int>(*value);
}

}  // namespace detail
REINS_NAMESPACE_END
