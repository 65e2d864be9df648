// Counts and bounds: whole numbers in a range, given as any integer type or as text.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "../../core/error.hpp"
#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr int largest_count = (std::numeric_limits<int>::max)();

template <class T>
inline constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <class Integer>
bool is_negative([[maybe_unused]] Integer value) {
  if constexpr (std::is_signed_v<Integer>) {
    return value < 0;
  } else {
    return false;
  }
}

/// Throws invalid_request, naming `what` and the value, unless `To` can hold it and it is at least
/// `least`.
template <class To, class From>
To checked_cast(From value, const char* what, To least = (std::numeric_limits<To>::min)()) {
  static_assert(is_integer<From>,
                "reins: a count or a bound is an integer, not a fraction, text or bool");
  const auto cast = static_cast<To>(value);
  if (static_cast<From>(cast) != value || is_negative(cast) != is_negative(value) || cast < least) {
    throw invalid_request(std::string(what) + " must be from " + std::to_string(least) + " to " +
                          std::to_string((std::numeric_limits<To>::max)()) + ", not " +
                          std::to_string(value));
  }
  return cast;
}

/// From 1 to largest_count.
template <class Integer>
int checked_count(Integer value, const char* what) {
  return checked_cast<int>(value, what, 1);
}

inline std::optional<int> parse_count(std::string_view text) {
  const std::optional<std::int64_t> value = parse_integer(trim_value(text));
  if (!value || *value < 1 || *value > largest_count) return std::nullopt;
  return static_cast<int>(*value);
}

}  // namespace detail
REINS_NAMESPACE_END
