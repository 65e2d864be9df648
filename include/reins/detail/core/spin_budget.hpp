// How long one of reins' own waits spins, learnt from the waits before it.
#pragma once

#include <chrono>

#include "../../core/plan.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A wait that lasts longer than the policy's spin halves the next spin, and a shorter wait
/// restores it. The spin never drops below 50 us, so very short waits never pay for a wake-up.
class spin_budget {
 public:
  [[nodiscard]] std::chrono::microseconds next(const wait_setting& wait) const {
    constexpr std::chrono::microseconds floor{50};
    if (wait.mode != wait_mode::adaptive || wait.spin <= floor) return wait.spin;
    const std::chrono::microseconds halved = wait.spin / (1 << misses_);
    return halved < floor ? floor : halved;
  }

  void record(const wait_setting& wait, std::chrono::nanoseconds took) {
    constexpr int most_misses = 15;  // The longest spin, 1 s, is at the floor by then.
    if (wait.mode != wait_mode::adaptive) return;
    misses_ = took <= wait.spin ? 0 : misses_ < most_misses ? misses_ + 1 : misses_;
  }

 private:
  int misses_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
