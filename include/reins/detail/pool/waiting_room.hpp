// Where the threads that wait for a pool's loop or task sleep.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "../os/bits.hpp"
#include "../os/futex.hpp"
#include "loop.hpp"
#include "patience.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// It belongs to the pool, so that waking a thread never touches a task or a stack that may be
/// gone.
class waiting_room {
 public:
  /// Call it after the change that a sleeper may be waiting for.
  void wake() {
    if (sleepers_.load() == 0) return;
    news_.fetch_add(1);
    wake_all(news_);
  }

  /// Waits for `done()`, and calls `help()` whenever `can_help()`. Whoever changes either calls
  /// wake(). `before_sleep()` returns the longest sleep, and is called as often by a thread that
  /// spins instead. False after `timeout`.
  template <class Done, class CanHelp, class Help, class BeforeSleep>
  bool wait(const Done& done, const CanHelp& can_help, const Help& help,
            const BeforeSleep& before_sleep, patience& learnt, nanos timeout) {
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
      const bool endless = learnt.spin() == never;
      spinner gap;
      if (!gap.spin_until(ready, least(endless ? first_of_endless_spin : learnt.spin(), left()))) {
        while (!ready() && left() > 0) {
          const nanos longest = least(before_sleep(), left());
          if (endless) {
            spinner().spin_until(ready, longest);
          } else {
            sleep_unless(ready, longest);
          }
        }
        gap.read_clock();
      }
      learnt.record(gap.waited());
    }
    return true;
  }

 private:
  static nanos least(nanos a, nanos b) { return a < b ? a : b; }

  template <class Ready>
  void sleep_unless(const Ready& ready, nanos timeout) {
    sleepers_.fetch_add(1);
    const std::uint32_t seen = news_.load();
    if (!ready() && timeout > 0) sleep_on(news_, seen, std::chrono::nanoseconds(timeout));
    sleepers_.fetch_sub(1);
  }

  std::atomic<unsigned> sleepers_{0};
  futex_word news_{0};
};

/// A room for each loop's slot, and as many that tasks share by their address, so that news seldom
/// wakes a thread that it does not concern.
class waiting_rooms {
 public:
  /// For one loop, or else for a task.
  waiting_room& of(const lineage& whole) {
    if (whole.loops != 0) return loops_[lowest_bit(whole.loops)];
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    return tasks_[(reinterpret_cast<std::uintptr_t>(whole.task) * golden_ratio) >> 58U];
  }

  /// Those that wait for anything that `work` is part of.
  void wake_around(const lineage& work) {
    for (std::uint64_t left = work.loops; left != 0; left &= left - 1) of({left}).wake();
    if (work.task != nullptr) of({0, work.task}).wake();
  }

  void wake_for_any_task() {
    for (waiting_room& room : tasks_) room.wake();
  }

 private:
  waiting_room loops_[64];
  waiting_room tasks_[64];
};

}  // namespace detail
REINS_NAMESPACE_END
