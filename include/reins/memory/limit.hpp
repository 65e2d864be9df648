// How much memory may be taken.
#pragma once

#include <cstdint>
#include <cstdio>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "../core/error.hpp"
#include "../core/size.hpp"
#include "../detail/core/count.hpp"
#include "../detail/core/text.hpp"

REINS_NAMESPACE_BEGIN

/// A number of bytes, or a fraction of the device's total memory. Each function that makes one
/// throws invalid_request for a value that is out of range.
class memory_limit {
 public:
  /// The whole of the total.
  memory_limit() = default;

  /// From 1 byte to under 8 EiB.
  template <class Integer>
  [[nodiscard]] static memory_limit bytes(Integer count) {
    memory_limit limit;
    limit.bytes_ = checked_bytes(count, 1, "a memory limit");
    return limit;
  }

  /// Above 0 and at most 1. It is a fraction of the total memory and not of the free memory, so it
  /// does not depend on which job started first.
  [[nodiscard]] static memory_limit fraction(double share) {
    if (!is_share(share)) {
      throw invalid_request("a memory fraction must be above 0 and at most 1, not " +
                            share_text(share));
    }
    memory_limit limit;
    limit.fraction_ = share;
    return limit;
  }

  /// Reads "0.7", "70%", "8GiB" or "8 GB". A bare number above 1 is refused as ambiguous.
  [[nodiscard]] static memory_limit parse(std::string_view text) {
    std::string value(detail::trim_value(text));
    // Accept a decimal comma after a lone 0, where it cannot be a thousands separator.
    if (detail::starts_with(value, "0,")) value[1] = '.';
    const std::string named = "the memory limit " + detail::quote(text);
    const bool percent = !value.empty() && value.back() == '%';
    const std::string number(
        detail::trim(std::string_view(value).substr(0, value.size() - (percent ? 1 : 0))));
    const long double count = detail::parse_decimal(number);

    if (count < 0) {
      if (percent || value.find_first_of("0123456789.") != 0 || !is_letter(value.back())) {
        throw invalid_request(named + " is neither a fraction above 0 nor a size: write one like " +
                              "0.7, 70% or 8GiB");
      }
      return bytes(parse_size(value));
    }
    if (count > 1 && !percent) {
      throw invalid_request(named + " is ambiguous: write " + number + "GiB, " + number + "MiB" +
                            (count <= 100 ? " or " + number + '%' : " or " + number + 'B'));
    }
    const auto share = static_cast<double>(percent ? count / 100 : count);
    if (!is_share(share)) {
      throw invalid_request(named + " must be above 0 and at most " + (percent ? "100%" : "1"));
    }
    return fraction(share);
  }

  /// The same limit, but also counting what this process holds outside the arena, such as the CUDA
  /// context and libraries' own buffers. The arena measures that each time it grows, and leaves
  /// `headroom` bytes unused for what those take later.
  template <class Integer = int>
  [[nodiscard]] memory_limit for_whole_process(Integer headroom = 64 << 20) const {
    memory_limit limit = *this;
    limit.headroom_ = checked_bytes(headroom, 0, "the headroom");
    return limit;
  }

  /// The headroom given to for_whole_process(). No value if the limit is for the arena alone.
  [[nodiscard]] std::optional<std::uint64_t> headroom() const { return headroom_; }

  /// The limit in bytes on a device with `total` bytes. A limit given in bytes may exceed `total`.
  [[nodiscard]] std::uint64_t of(std::uint64_t total) const {
    if (bytes_ != 0) return bytes_;
    // Rounded to the nearest byte, so that 0.7 of 1000 MiB is not a byte short of 700.
    const long double exact = static_cast<long double>(fraction_) * static_cast<long double>(total);
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative
    return fraction_ < 1 ? static_cast<std::uint64_t>(exact + 0.5L) : total;
  }

  [[nodiscard]] bool is_fraction() const { return bytes_ == 0; }

  /// "8 GiB" or "0.7".
  [[nodiscard]] std::string text() const {
    return is_fraction() ? share_text(fraction_) : size_text(bytes_);
  }

 private:
  static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

  /// False for NaN too.
  static bool is_share(double value) { return value > 0 && value <= 1; }

  template <class Integer>
  static std::uint64_t checked_bytes(Integer count, int least, const char* what) {
    static_assert(detail::is_integer<Integer>,
                  "reins: give whole bytes, or use memory_limit::fraction or memory_limit::parse");
    constexpr auto most = static_cast<std::uintmax_t>((std::numeric_limits<std::int64_t>::max)());
    const auto value = static_cast<std::uintmax_t>(count);
    if (value > most || value < static_cast<std::uintmax_t>(least)) {
      throw invalid_request(std::string(what) + " must be from " + std::to_string(least) +
                            " B to under 8 EiB, not " + std::to_string(count));
    }
    return value;
  }

  static std::string share_text(double share) {
    char text[32] = {};
    std::snprintf(text, sizeof text, "%.10g", share);
    return text;
  }

  double fraction_ = 1;
  std::uint64_t bytes_ = 0;  ///< 0 if the limit is a fraction.
  std::optional<std::uint64_t> headroom_;
};

REINS_NAMESPACE_END
