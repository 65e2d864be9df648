// The processor's pause instruction and cycle counter, which runtimes measure their spins in.
#pragma once

#include "platform.hpp"

#ifdef _MSC_VER
#include <intrin.h>
#endif

#include <chrono>
#include <cstddef>
#include <cstdint>

REINS_NAMESPACE_BEGIN
namespace detail {

/// Data that different threads write is kept this far apart. Processors fetch 64-byte lines in
/// pairs.
inline constexpr std::size_t cache_line = 128;

/// One iteration of GNU OpenMP's spin loop.
inline void gnu_spin_round() {
#if defined(_MSC_VER) && defined(_M_X64)
  _mm_pause();
#elif defined(_MSC_VER)
  __yield();
#elif defined(__x86_64__) || defined(__i386__)
  __asm__ __volatile__("pause" ::: "memory");
#else
  __asm__ __volatile__("" ::: "memory");
#endif
}

/// One iteration of reins' own spin loops. On Arm it uses `isb`, which takes about as long as x86's
/// `pause`, because `yield` takes no time on most cores.
inline void spin_pause() {
#if defined(__aarch64__) && !defined(_MSC_VER)
  __asm__ __volatile__("isb" ::: "memory");
#else
  gnu_spin_round();
#endif
}

/// On x86, the counter that OpenBLAS times its spin with. Elsewhere, nanoseconds.
inline std::uint64_t cycle_count() {
#if defined(_MSC_VER) && defined(_M_X64)
  return __rdtsc();
#elif defined(__x86_64__) || defined(__i386__)
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  __asm__ __volatile__("rdtsc" : "=a"(low), "=d"(high));
  return (std::uint64_t{high} << 32U) | low;
#else
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
#endif
}

struct processor_speed {
  double pauses_per_microsecond;
  double cycles_per_microsecond;
};

/// A pause takes from 10 to 140 cycles, depending on the processor, so it is measured. The fastest
/// of several short trials is used, since that one was not interrupted.
inline processor_speed measure_processor() {
  using clock = std::chrono::steady_clock;
  constexpr int trials = 5;
  constexpr std::chrono::microseconds trial_length{20};
  constexpr int pauses_per_batch = 250;

  processor_speed best{0, 0};
  for (int trial = 0; trial < trials; ++trial) {
    const clock::time_point start = clock::now();
    const std::uint64_t first_cycle = cycle_count();
    int pauses = 0;
    for (; pauses == 0 || clock::now() - start < trial_length; pauses += pauses_per_batch) {
      for (int i = 0; i < pauses_per_batch; ++i) gnu_spin_round();
    }
    const auto cycles = static_cast<double>(cycle_count() - first_cycle);
    const double elapsed = std::chrono::duration<double, std::micro>(clock::now() - start).count();
    if (pauses / elapsed > best.pauses_per_microsecond) best = {pauses / elapsed, cycles / elapsed};
  }
  return best;
}

}  // namespace detail
REINS_NAMESPACE_END
