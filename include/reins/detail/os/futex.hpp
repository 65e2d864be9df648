// Futex-style sleeping and waking on a 32-bit word, and a latch built on them.
#pragma once

#include "platform.hpp"

#if REINS_OS_LINUX
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif REINS_OS_OTHER
#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <new>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <ctime>

#include "windows/api.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

using futex_word = std::atomic<std::uint32_t>;

inline constexpr std::chrono::nanoseconds no_timeout = (std::chrono::nanoseconds::max)();

#if REINS_OS_LINUX

/// Sleeps while `word` holds `value`, until it is woken or `timeout` passes. It may wake
/// spuriously.
inline void sleep_on(futex_word& word, std::uint32_t value,
                     std::chrono::nanoseconds timeout = no_timeout) {
  constexpr long billion = 1000000000;
  const timespec span{timeout.count() / billion, timeout.count() % billion};
  ::syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value,
            timeout.count() == no_timeout.count() ? nullptr : &span);
}

inline void wake_one(futex_word& word) { ::syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }
inline void wake_all(futex_word& word) { ::syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX); }

#elif REINS_OS_WINDOWS

inline void sleep_on(futex_word& word, std::uint32_t value,
                     std::chrono::nanoseconds timeout = no_timeout) {
  win32::api().wait_on_address(&word, &value, sizeof value, win32::milliseconds(timeout));
}

inline void wake_one(futex_word& word) { win32::api().wake_by_address_single(&word); }
inline void wake_all(futex_word& word) { win32::api().wake_by_address_all(&word); }

#else

/// Shared by all sleeping threads. It is never destroyed, and a forked child gets a new one.
struct sleep_queue {
  static sleep_queue& own() {
    static auto* const queue = new sleep_queue;
    [[maybe_unused]] static const int error =
        ::pthread_atfork(nullptr, nullptr, [] { new (queue) sleep_queue; });
    return *queue;
  }

  std::mutex lock;
  std::condition_variable condition;
};

/// The waker may be in another shared object with its own sleep_queue, so each sleep is kept short.
inline void sleep_on(futex_word& word, std::uint32_t value,
                     std::chrono::nanoseconds timeout = no_timeout) {
  constexpr std::chrono::nanoseconds longest = std::chrono::milliseconds(100);
  sleep_queue& queue = sleep_queue::own();
  std::unique_lock<std::mutex> lock(queue.lock);
  queue.condition.wait_for(lock, (std::min)(timeout, longest), [&] { return word != value; });
}

inline void wake_all(futex_word& /*word*/) {
  sleep_queue& queue = sleep_queue::own();
  const std::scoped_lock lock(queue.lock);
  queue.condition.notify_all();
}

inline void wake_one(futex_word& word) { wake_all(word); }

#endif

/// A one-shot event. open() wakes every waiter with one call, and the waiters take no lock.
class latch {
 public:
  void wait() {
    while (open_.load(std::memory_order_acquire) == 0) sleep_on(open_, 0);
  }

  void open() {
    open_.store(1, std::memory_order_release);
    wake_all(open_);
  }

 private:
  futex_word open_{0};
};

}  // namespace detail
REINS_NAMESPACE_END
