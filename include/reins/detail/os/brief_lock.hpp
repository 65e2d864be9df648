// A lock for sections of a few instructions.
#pragma once

#include <atomic>
#include <chrono>

#include "native_thread.hpp"
#include "processor.hpp"
#include "threads.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// std::mutex sleeps at the first conflict, and pays for an atomic exchange to unlock.
class brief_lock {
 public:
  void lock() {
    constexpr unsigned spins = 8;
    constexpr unsigned yields = 8;
    for (unsigned tries = 0; locked_.exchange(true, std::memory_order_acquire); ++tries) {
      if (tries < spins) {
        for (unsigned i = 0; i < 1U << tries; ++i) spin_pause();
      } else if (tries < spins + yields) {
        yield_cpu();
      } else {  // The holder has lost its CPU, and may have a lower priority.
        sleep_for(std::chrono::microseconds(50));
      }
    }
  }

  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> locked_{false};
};

}  // namespace detail
REINS_NAMESPACE_END
