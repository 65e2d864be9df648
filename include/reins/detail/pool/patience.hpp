// How long a thread of a pool spins before it sleeps.
#pragma once

#include <chrono>
#include <cstdint>

#include "../../core/plan.hpp"
#include "../os/native_thread.hpp"
#include "../os/processor.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Nanoseconds on the steady clock, or between two readings of it.
using nanos = std::int64_t;

inline constexpr nanos never = INT64_MAX;

inline nanos steady_nanos() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Under adaptive_wait, the spin grows to twice any wait that the policy's spin would have covered,
/// and falls to a quarter after each that it would not.
class patience {
 public:
  patience() = default;
  explicit patience(const wait_setting& wait) : most_(most_for(wait)), spin_(brief()) {}

  [[nodiscard]] bool is_for(const wait_setting& wait) const { return most_ == most_for(wait); }
  [[nodiscard]] nanos spin() const { return spin_; }

  void record(nanos waited) {
    if (most_ == never) return;
    if (waited > most_) {
      spin_ = spin_ / 4 > brief() ? spin_ / 4 : brief();
    } else if (2 * waited > spin_) {
      spin_ = 2 * waited < most_ ? 2 * waited : most_;
    }
  }

 private:
  static nanos most_for(const wait_setting& wait) {
    return wait.mode == wait_mode::spin ? never : wait.spin.count() * 1000;
  }

  [[nodiscard]] nanos brief() const {
    constexpr nanos least = 4'000;  // It costs less than a sleep and a wake-up.
    return most_ == never || most_ < least ? most_ : least;
  }

  nanos most_ = 0;
  nanos spin_ = 0;
};

/// One wait, which starts when this is made.
class spinner {
 public:
  /// False if `spin` has passed since the start, and `ready()` is still false.
  template <class Ready>
  bool spin_until(const Ready& ready, nanos spin) {
    constexpr int polls_a_reading = 8;
    while (waited() < spin) {
      for (int i = 0; i < polls_a_reading; ++i, spin_pause()) {
        if (ready()) return true;
      }
      read_clock();
      if (now_ - last_yield_ < between_yields) continue;
      yield_cpu();
      read_clock();
      last_yield_ = now_;
    }
    return ready();
  }

  void read_clock() { now_ = steady_nanos(); }

  /// As of the last reading, so that a wait that has ended is not made longer by one more.
  [[nodiscard]] nanos waited() const { return now_ - start_; }

 private:
  /// What is waited for may need this very CPU, and so may another process.
  static constexpr nanos between_yields = 2'000;

  nanos start_ = steady_nanos();
  nanos now_ = start_;
  nanos last_yield_ = start_;
};

}  // namespace detail
REINS_NAMESPACE_END
