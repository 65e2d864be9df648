// The one place in a pool for a thread that is not its worker, and the line for it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "../os/fork.hpp"
#include "../os/threads.hpp"
#include "patience.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// However many threads call a pool, only the one in the seat computes beside the workers.
class caller_seat {
 public:
  /// How often a thread in line asks is_stalled().
  static constexpr nanos watch_period = 100'000'000;

  /// Fails while others are in line.
  [[nodiscard]] bool try_take() { return in_line_.load() == 0 && sit(); }

  /// Whether those in line must be woken.
  [[nodiscard]] bool give_up() {
    holder_.store(0);
    return in_line_.load() != 0;
  }

  /// One thread's wish for the seat. A thread that finds others in line lets one of them go first.
  class claim {
   public:
    explicit claim(caller_seat& seat) : seat_(seat) {}

    [[nodiscard]] bool is_due() const {
      if (seat_.holder_.load() != 0) return false;
      return joined_ ? first_ || seat_.departures_.load() != departures_ : seat_.in_line_ == 0;
    }

    [[nodiscard]] bool try_take() const { return seat_.sit(); }

    void join_line() {
      if (joined_) return;
      joined_ = true;
      departures_ = seat_.departures_.load();
      first_ = seat_.in_line_.fetch_add(1) == 0;
    }

    /// Whether the rest of the line must be woken.
    [[nodiscard]] bool leave_line() {
      if (!joined_) return false;
      joined_ = false;
      const bool others = seat_.in_line_.fetch_sub(1) > 1;
      seat_.departures_.fetch_add(1);
      return others;
    }

    /// Whether the holder may be waiting for this very thread: it uses next to no CPU, or, since it
    /// may spin or poll, the line has not moved for long. That stands until it gives up the seat.
    [[nodiscard]] bool is_stalled() {
      constexpr nanos longest_turn = 5'000'000'000;
      std::uint32_t holder = seat_.holder_.load();
      if (holder == 0 || (holder & stalled) != 0) return holder != 0;
      const auto id = static_cast<int>(holder >> 1U);
      const sample now{holder, seat_.departures_.load(), steady_nanos(),
                       thread_cpu_time(id).value_or(std::chrono::nanoseconds{}).count()};
      if (now.holder != last_.holder || now.departures != last_.departures) {
        last_ = now;
        since_ = now.time;
      }
      const nanos passed = now.time - last_.time;
      if (passed < watch_period) return false;
      const bool idle = now.cpu - last_.cpu < passed / 2000;
      last_ = now;
      return (idle || now.time - since_ >= longest_turn) &&
             seat_.holder_.compare_exchange_strong(holder, holder | stalled);
    }

   private:
    struct sample {
      std::uint32_t holder = 0;
      unsigned departures = 0;
      nanos time = 0;
      nanos cpu = 0;
    };

    caller_seat& seat_;
    bool joined_ = false;
    bool first_ = false;
    unsigned departures_ = 0;
    sample last_;
    nanos since_ = 0;
  };

 private:
  static constexpr std::uint32_t stalled = 1;

  bool sit() {
    std::uint32_t nobody = 0;
    return holder_.compare_exchange_strong(nobody, own_id() << 1U);
  }

  /// Asking the system each time would double the cost of a loop.
  static std::uint32_t own_id() {
    struct cached {
      fork_watch process;
      int id = this_thread_id();
    };
    thread_local cached own;
    if (own.process.forked()) own = {};
    return static_cast<std::uint32_t>(own.id);
  }

  std::atomic<std::uint32_t> holder_{0};  ///< Its id, and `stalled` below that.
  std::atomic<unsigned> in_line_{0};
  std::atomic<unsigned> departures_{0};  ///< From the line, for the seat or not.
};

}  // namespace detail
REINS_NAMESPACE_END
