// Reading clocks, and sleeping.
#pragma once

#include "../platform.hpp"

#if REINS_OS_POSIX

#include <chrono>
#include <ctime>
#include <optional>

REINS_NAMESPACE_BEGIN
namespace detail {

inline std::optional<std::chrono::nanoseconds> read_clock(clockid_t clock) {
  timespec time{};
  if (::clock_gettime(clock, &time) != 0) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// A signal ends the sleep early.
inline void sleep_for(std::chrono::nanoseconds time) {
  constexpr long billion = 1000000000;
  timespec span{};
  span.tv_sec = static_cast<decltype(span.tv_sec)>(time.count() / billion);
  span.tv_nsec = static_cast<decltype(span.tv_nsec)>(time.count() % billion);
  ::nanosleep(&span, nullptr);
}

inline std::chrono::nanoseconds process_cpu_time() {
  return read_clock(CLOCK_PROCESS_CPUTIME_ID).value_or(std::chrono::nanoseconds{});
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
