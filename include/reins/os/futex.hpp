// A flag that threads sleep on.
#pragma once

#include "platform.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>

REINS_NAMESPACE_BEGIN
namespace detail {

/// Shut at first, and opened once. One call wakes every waiter, and none then queues for a lock.
class gate {
 public:
  void wait() {
    while (open_.load(std::memory_order_acquire) == 0) futex(FUTEX_WAIT_PRIVATE, 0);
  }

  void open() {
    open_.store(1, std::memory_order_release);
    futex(FUTEX_WAKE_PRIVATE, INT_MAX);
  }

 private:
  void futex(int operation, int value) { ::syscall(SYS_futex, &open_, operation, value, nullptr); }

  std::atomic<std::uint32_t> open_{0};
};

}  // namespace detail
REINS_NAMESPACE_END
