// The number and the unit of a size, as people write them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The bytes in `unit`, which is in lower case, or 0 if there is no such unit. "gb" is decimal, as
/// in SI. A bare "g" is binary, as in Slurm, Docker and the JVM.
inline std::uint64_t unit_bytes(std::string_view unit) {
  if (unit == "b" || unit == "byte" || unit == "bytes") return 1;
  const std::size_t power =
      unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
  if (power == std::string_view::npos) return 0;
  const std::string_view rest = unit.substr(1);
  if (rest != "b" && rest != "ib" && rest != "i" && !rest.empty()) return 0;
  std::uint64_t bytes = 1;
  for (std::size_t i = 0; i <= power; ++i) bytes *= rest == "b" ? 1000U : 1024U;
  return bytes;
}

/// Parses digits with at most one decimal point, whatever the locale. Negative for any other text.
inline long double parse_decimal(std::string_view text) {
  long double digits = 0;
  long double divisor = 1;
  const std::size_t point = text.find('.');
  if (text.empty() || text == ".") return -1;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    if (text[i] < '0' || text[i] > '9') return -1;
    digits = digits * 10 + static_cast<long double>(text[i] - '0');
    if (point != std::string_view::npos && i > point) divisor *= 10;
  }
  return digits / divisor;
}

}  // namespace detail
REINS_NAMESPACE_END
