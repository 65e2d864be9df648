// Where threads sleep while they wait for a pool's loop or task.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "../os/bits.hpp"
#include "../os/futex.hpp"
#include "loop.hpp"
#include "spin.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// An event count. It belongs to the pool, so waking a thread never touches a task or a stack frame
/// that may have been destroyed.
class wait_queue {
 public:
  /// Call this after changing anything that a sleeper may be waiting for.
  void wake() {
    if (sleepers_.load() == 0) return;
    epoch_.fetch_add(1);
    wake_all(epoch_);
  }

  /// Waits until `done()`, and calls `help()` whenever `can_help()` is true. Code that changes
  /// either condition must call wake(). `before_sleep()` returns the longest time to sleep; it is
  /// also called at those intervals by a thread that only spins. Returns false if `timeout` passes
  /// first.
  template <class Done, class CanHelp, class Help, class BeforeSleep>
  bool wait(const Done& done, const CanHelp& can_help, const Help& help,
            const BeforeSleep& before_sleep, adaptive_spin& spin_limit, nanos timeout) {
    const auto ready = [&] { return done() || can_help(); };
    const nanos start = timeout == never ? 0 : steady_nanos();
    const auto left = [&] { return timeout == never ? never : timeout - (steady_nanos() - start); };
    while (!done()) {
      if (left() <= 0) return false;
      if (can_help()) {
        help();
        continue;
      }
      constexpr nanos first_of_endless_spin = 1'000'000;
      const bool endless = spin_limit.spin() == never;
      spinner gap;
      if (!gap.spin_until(
              ready, (std::min)(endless ? first_of_endless_spin : spin_limit.spin(), left()))) {
        while (!ready() && left() > 0) {
          const nanos longest = (std::min)(before_sleep(), left());
          if (endless) {
            spinner().spin_until(ready, longest);
          } else {
            sleep_unless(ready, longest);
          }
        }
        gap.read_clock();
      }
      spin_limit.record(gap.waited());
    }
    return true;
  }

 private:
  template <class Ready>
  void sleep_unless(const Ready& ready, nanos timeout) {
    sleepers_.fetch_add(1);
    const std::uint32_t seen = epoch_.load();
    if (!ready() && timeout > 0) sleep_on(epoch_, seen, std::chrono::nanoseconds(timeout));
    sleepers_.fetch_sub(1);
  }

  std::atomic<unsigned> sleepers_{0};
  futex_word epoch_{0};
};

/// One queue for each loop slot, and 64 queues that tasks share by a hash of their address. A
/// wake-up therefore rarely reaches a thread that waits for something else.
class wait_queues {
 public:
  /// The queue for a scope that names one loop, or else one task.
  wait_queue& of(const work_scope& target) {
    if (target.loops != 0) return loops_[lowest_bit(target.loops)];
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    return tasks_[(reinterpret_cast<std::uintptr_t>(target.task) * golden_ratio) >> 58U];
  }

  /// Wakes the threads that wait for any loop or task in which `work` is nested.
  void wake_enclosing(const work_scope& work) {
    for (std::uint64_t left = work.loops; left != 0; left &= left - 1) of({left}).wake();
    if (work.task != nullptr) of({0, work.task}).wake();
  }

  void wake_task_waiters() {
    for (wait_queue& queue : tasks_) queue.wake();
  }

 private:
  wait_queue loops_[64];
  wait_queue tasks_[64];
};

}  // namespace detail
REINS_NAMESPACE_END
