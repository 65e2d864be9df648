// Sizes in bytes, as people write and read them.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "../detail/core/text.hpp"
#include "../detail/core/units.hpp"
#include "error.hpp"

REINS_NAMESPACE_BEGIN

/// "512 MiB" or "10.9 GiB": rounded to a tenth of the largest binary unit that fits.
[[nodiscard]] inline std::string size_text(std::uint64_t bytes) {
  constexpr const char* units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  unsigned power = 0;
  while (power < 6 && bytes >> (10 * (power + 1)) != 0) ++power;
  const std::uint64_t unit = std::uint64_t{1} << (10 * power);
  const std::uint64_t tenths = bytes / unit * 10 + (bytes % unit * 10 + unit / 2) / unit;
  return detail::decimal(static_cast<std::int64_t>(tenths * 100)) + units[power];
}

/// Reads "8GiB", "1.5 GB", "512m" or "4096 B". Throws invalid_request for anything else, a number
/// with no unit included.
[[nodiscard]] inline std::uint64_t parse_size(std::string_view text) {
  const std::string_view value = detail::trim_value(text);
  const std::string_view number = value.substr(0, value.find_first_not_of("0123456789."));
  const std::string unit = detail::lower(detail::trim(value.substr(number.size())));
  const long double count = detail::parse_decimal(number);
  if (count >= 0 && unit.empty()) {
    throw invalid_request("the size " + detail::quote(text) + " has no unit: write " +
                          std::string(number) + "MiB or " + std::string(number) + "GiB");
  }
  if (!(count >= 0) || detail::unit_bytes(unit) == 0) {
    throw invalid_request(detail::quote(text) + " is not a size: write one like 8GiB or 500 MB");
  }
  // Rounds to the nearest byte, so that 0.1 GB does not come out one byte short.
  const long double bytes = count * static_cast<long double>(detail::unit_bytes(unit)) + 0.5L;
  if (bytes >= static_cast<long double>((std::numeric_limits<std::int64_t>::max)())) {
    throw invalid_request("the size " + detail::quote(text) + " is too large: keep it under 8 EiB");
  }
  return static_cast<std::uint64_t>(bytes);
}

REINS_NAMESPACE_END
