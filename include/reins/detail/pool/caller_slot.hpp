// The one slot that a pool has for a calling thread, and the queue of callers that wait for it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "../os/fork.hpp"
#include "../os/threads.hpp"
#include "spin.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Any number of threads may call a pool, but only the holder of this slot computes beside the
/// workers. That keeps the number of busy threads within the pool's size.
class caller_slot {
 public:
  /// How often a queued thread calls is_stalled().
  static constexpr nanos check_period = 100'000'000;

  /// Fails if the slot is held, or if other threads are queued for it.
  [[nodiscard]] bool try_take() { return waiters_.load() == 0 && acquire(); }

  /// Returns whether queued threads must be woken.
  [[nodiscard]] bool release() {
    holder_.store(0);
    return waiters_.load() != 0;
  }

  /// One thread's wait for the slot. A thread that finds others queued lets one of them go first.
  class waiter {
   public:
    explicit waiter(caller_slot& slot) : caller_slot_(slot) {}

    [[nodiscard]] bool may_take() const {
      if (caller_slot_.holder_.load() != 0) return false;
      return queued_ ? first_ || caller_slot_.departures_.load() != departures_
                     : caller_slot_.waiters_ == 0;
    }

    [[nodiscard]] bool try_take() const { return caller_slot_.acquire(); }

    void enqueue() {
      if (queued_) return;
      queued_ = true;
      departures_ = caller_slot_.departures_.load();
      first_ = caller_slot_.waiters_.fetch_add(1) == 0;
    }

    /// Returns whether the other queued threads must be woken.
    [[nodiscard]] bool dequeue() {
      if (!queued_) return false;
      queued_ = false;
      const bool others = caller_slot_.waiters_.fetch_sub(1) > 1;
      caller_slot_.departures_.fetch_add(1);
      return others;
    }

    /// Detects a possible deadlock, in which the holder waits for this thread. The holder counts as
    /// stalled if it uses almost no CPU or, since it may be spinning, if the queue has not moved
    /// for five seconds. It then stays marked as stalled until it releases the slot.
    [[nodiscard]] bool is_stalled() {
      constexpr nanos longest_hold = 5'000'000'000;
      std::uint32_t holder = caller_slot_.holder_.load();
      if (holder == 0 || (holder & stalled) != 0) return holder != 0;
      const auto id = static_cast<int>(holder >> 1U);
      const sample now{holder, caller_slot_.departures_.load(), steady_nanos(),
                       thread_cpu_time(id).value_or(std::chrono::nanoseconds{}).count()};
      if (now.holder != last_.holder || now.departures != last_.departures) {
        last_ = now;
        since_ = now.time;
      }
      const nanos passed = now.time - last_.time;
      if (passed < check_period) return false;
      const bool idle = now.cpu - last_.cpu < passed / 2000;
      last_ = now;
      return (idle || now.time - since_ >= longest_hold) &&
             caller_slot_.holder_.compare_exchange_strong(holder, holder | stalled);
    }

   private:
    struct sample {
      std::uint32_t holder = 0;
      unsigned departures = 0;
      nanos time = 0;
      nanos cpu = 0;
    };

    caller_slot& caller_slot_;
    bool queued_ = false;
    bool first_ = false;
    unsigned departures_ = 0;
    sample last_;
    nanos since_ = 0;
  };

 private:
  static constexpr std::uint32_t stalled = 1;

  bool acquire() {
    std::uint32_t nobody = 0;
    return holder_.compare_exchange_strong(nobody, own_id() << 1U);
  }

  /// Cached, because a system call each time would double the cost of a loop.
  static std::uint32_t own_id() {
    struct cached {
      fork_watch process;
      int id = this_thread_id();
    };
    thread_local cached own;
    if (own.process.forked()) own = {};
    return static_cast<std::uint32_t>(own.id);
  }

  /// The holder's thread id, shifted left by one, with `stalled` in the lowest bit. 0 if free.
  std::atomic<std::uint32_t> holder_{0};
  std::atomic<unsigned> waiters_{0};
  /// Counts the threads that have left the queue, whether or not they got the slot.
  std::atomic<unsigned> departures_{0};
};

}  // namespace detail
REINS_NAMESPACE_END
