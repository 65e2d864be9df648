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

/// A number of bytes, or a fraction of the total. Each way to make one throws invalid_request for
/// a value that is out of range.
class memory_limit {
 public:
  /// All that there is.
  memory_limit() = default;

  template <class Integer>
  [[nodiscard]] static memory_limit bytes(Integer count) {
    memory_limit limit;
    limit.bytes_ = checked_bytes(count, 1, "a memory limit");
    return limit;
  }

  /// Of the device's total memory, not of what is free, so it does not depend on who started first.
  [[nodiscard]] static memory_limit fraction(double share) {
    if (!is_share(share)) {
      throw invalid_request("a memory fraction must be above 0 and at most 1, not " +
                            share_text(share));
    }
    memory_limit limit;
    limit.fraction_ = share;
    return limit;
  }

  /// Reads "0.7", "70%", "8GiB" or "8 GB". A bare number above 1 is ambiguous.
  [[nodiscard]] static memory_limit parse(std::string_view text) {
    std::string value(detail::trim_value(text));
    // A decimal comma, where it cannot be a separator of thousands.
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

  /// The same limit for all that this process holds there, such as the CUDA context and libraries'
  /// own buffers. That is measured each time the arena grows, and it stays `headroom` bytes short,
  /// for what they take later.
  template <class Integer = int>
  [[nodiscard]] memory_limit for_whole_process(Integer headroom = 64 << 20) const {
    memory_limit limit = *this;
    limit.headroom_ = checked_bytes(headroom, 0, "the headroom");
    return limit;
  }

  /// No value unless it is for the whole process.
  [[nodiscard]] std::optional<std::uint64_t> headroom() const { return headroom_; }

  /// Its bytes on a device with `total`, which it may exceed.
  [[nodiscard]] std::uint64_t of(std::uint64_t total) const {
    if (bytes_ != 0) return bytes_;
    // To the nearest, so that 0.7 of 1000 MiB is not a byte short of 700.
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
  std::uint64_t bytes_ = 0;  ///< Or 0 for a fraction.
  std::optional<std::uint64_t> headroom_;
};

REINS_NAMESPACE_END
