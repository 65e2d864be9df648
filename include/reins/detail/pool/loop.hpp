// One parallel loop, as the threads that share it see it.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <utility>

#include "../os/processor.hpp"
#include "patience.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The items from 0 to `count`. `run` takes a half-open range of them.
struct loop_body {
  void (*run)(void* context, std::uint64_t first, std::uint64_t last);
  void* context;
  std::uint64_t count;
};

/// The loops and the task that some work is part of. A thread that waits may take up work that is
/// part of what it waits for. Other work might be waiting for what lies beneath it on the stack.
struct lineage {
  std::uint64_t loops = 0;  ///< A bit for each slot.
  const void* task = nullptr;

  [[nodiscard]] bool is_part_of(const lineage& whole) const {
    return (loops & whole.loops) != 0 || (whole.task != nullptr && task == whole.task);
  }
};

/// Belongs to the pool and is reused, so that a worker may look at it at any time. Its owner deals
/// the items into lanes and opens it. Members join, empty their own lane from the front and then
/// the others from the back, and leave. The owner waits for no thread that has not joined.
class alignas(cache_line) loop_slot {
 public:
  /// A thread's share: the first unit that is left in the low half, and the end above it.
  struct alignas(cache_line) lane {
    std::atomic<std::uint64_t> left{0};
  };

  void equip(lane* lanes, unsigned capacity, const wait_setting& wait) {
    lanes_ = lanes;
    capacity_ = capacity;
    owner_patience = patience(wait);
  }

  // For the owner.

  /// `threads`, the owner among them, is from 2 to `body.count`. The first unit of the owner's lane
  /// is kept for it.
  void open(const loop_body& body, unsigned threads, unsigned owner, const lineage& within) {
    body_ = body;
    for (shift_ = 0; (body.count - 1) >> shift_ >= UINT32_MAX; ++shift_) {
    }
    units_ = static_cast<std::uint32_t>(((body.count - 1) >> shift_) + 1);
    lane_count_ = threads < capacity_ ? threads : capacity_;
    helpers_.store(threads - 1, std::memory_order_relaxed);
    within_loops_.store(within.loops, std::memory_order_relaxed);
    within_task_.store(within.task, std::memory_order_relaxed);

    const unsigned home = owner % lane_count_;
    std::uint64_t stocked = 0;
    for (unsigned at = 0; at < lane_count_; ++at) {
      const std::uint64_t left = dealt(at) + (at == home ? 1 : 0);
      lanes_[at].left.store(left, std::memory_order_relaxed);
      stocked += length(left) != 0 ? 1U : 0U;
    }
    state_.fetch_add(stocked);
  }

  void work_as_owner(unsigned owner) noexcept {
    const unsigned home = owner % lane_count_;
    const std::uint64_t kept = dealt(home);
    pacer pace(*this);
    run(kept & low_half, 1, pace);
    work_from(home, kept + 1, pace);
  }

  [[nodiscard]] bool finished() const { return state_.load() == 0; }

  /// Once it has finished. Returns the first exception.
  std::exception_ptr close() {
    if (!failed_.load(std::memory_order_relaxed)) return nullptr;
    failed_.store(false, std::memory_order_relaxed);
    return std::exchange(error_, nullptr);
  }

  // For any thread.

  /// How many more threads it can use.
  [[nodiscard]] unsigned vacancies() const {
    const std::uint64_t state = state_.load();
    if ((state & stocked_lanes) == 0) return 0;
    const auto members = static_cast<unsigned>(state / member);
    const unsigned helpers = helpers_.load(std::memory_order_relaxed);
    return members < helpers ? helpers - members : 0;
  }

  /// Only a hint, until the caller has joined.
  [[nodiscard]] lineage within() const {
    return {within_loops_.load(std::memory_order_relaxed),
            within_task_.load(std::memory_order_relaxed)};
  }

  /// Whether there is work. Either way, leave() must follow.
  [[nodiscard]] bool join() { return (state_.fetch_add(member) & stocked_lanes) != 0; }

  /// Whether it ran anything.
  bool work_as_member(unsigned thread) noexcept {
    const unsigned home = thread % lane_count_;
    pacer pace(*this);
    return work_from(home, dealt(home), pace);
  }

  /// Whether that finished it.
  [[nodiscard]] bool leave() { return state_.fetch_sub(member) == member; }

 private:
  static constexpr std::uint64_t low_half = UINT32_MAX;

  // The parts of state_.
  static constexpr std::uint64_t stocked_lanes = low_half;
  static constexpr std::uint64_t member = low_half + 1;

  /// How many units a thread claims at once: a few microseconds' worth, which hides the cost of the
  /// claim. Costly items may follow cheap ones, so it is never more than an eighth of a lane.
  class pacer {
   public:
    explicit pacer(const loop_slot& loop)
        : most_(loop.units_ / (8 * loop.lane_count_)),
          last_(most_ > 1 ? cycle_count() : std::uint64_t{0}) {}

    /// It leaves half for others, unless so little is left that sharing it would cost more.
    [[nodiscard]] std::uint64_t take_of(std::uint64_t left) const {
      if (left <= units_ / 4) return left;
      return units_ < (left + 1) / 2 ? units_ : (left + 1) / 2;
    }

    void record(std::uint64_t done) {
      constexpr std::uint64_t aim = 8192;
      constexpr std::uint64_t fastest_growth = 16;
      if (most_ <= 1) return;
      const std::uint64_t now = cycle_count();
      const std::uint64_t cycles = now - std::exchange(last_, now);
      units_ = cycles <= aim / fastest_growth ? done * fastest_growth : done * aim / cycles;
      units_ = units_ < 1 ? 1 : units_ < most_ ? units_ : most_;
    }

   private:
    std::uint64_t most_;
    std::uint64_t last_;
    std::uint64_t units_ = 1;
  };

  static std::uint64_t length(std::uint64_t left) { return (left >> 32U) - (left & low_half); }

  [[nodiscard]] std::uint64_t dealt(unsigned at) const {
    const std::uint64_t units = units_;
    return (units * at / lane_count_) | ((units * (at + 1) / lane_count_) << 32U);
  }

  /// Guessing what the home lane holds saves fetching its cache line twice. A lane never grows.
  bool work_from(unsigned home, std::uint64_t guess, pacer& pace) noexcept {
    bool ran = empty_lane(home, guess, true, pace);
    for (unsigned i = 1; i < lane_count_; ++i) {
      if ((state_.load(std::memory_order_relaxed) & stocked_lanes) == 0) break;
      const unsigned at = (home + i) % lane_count_;
      ran |= empty_lane(at, lanes_[at].left.load(std::memory_order_relaxed), false, pace);
    }
    return ran;
  }

  bool empty_lane(unsigned at, std::uint64_t left, bool from_front, pacer& pace) noexcept {
    bool ran = false;
    while (const std::uint64_t units = length(left)) {
      const bool failed = failed_.load(std::memory_order_relaxed);
      const std::uint64_t taken = failed ? units : pace.take_of(units);
      const std::uint64_t rest = from_front ? left + taken : left - (taken << 32U);
      if (!lanes_[at].left.compare_exchange_weak(left, rest, std::memory_order_relaxed)) continue;
      if (taken == units) state_.fetch_sub(1);
      if (!failed) run(from_front ? left & low_half : rest >> 32U, taken, pace);
      ran = true;
      left = rest;
    }
    return ran;
  }

  void run(std::uint64_t first, std::uint64_t units, pacer& pace) noexcept {
    const std::uint64_t last = first + units;
    try {
      body_.run(body_.context, first << shift_, last == units_ ? body_.count : last << shift_);
    } catch (...) {
      if (!failed_.exchange(true, std::memory_order_relaxed)) error_ = std::current_exception();
    }
    pace.record(units);
  }

  // Idle workers watch this line, and joining brings them all that they need to start.
  std::atomic<std::uint64_t> state_{0};
  std::atomic<std::uint64_t> within_loops_{0};
  std::atomic<const void*> within_task_{nullptr};
  loop_body body_{};
  std::atomic<unsigned> helpers_{0};
  std::uint32_t units_ = 0;
  unsigned lane_count_ = 0;
  std::uint8_t shift_ = 0;  ///< A unit is 2^shift_ items, so that their number fits in 32 bits.

  // Seldom written.
  alignas(cache_line) lane* lanes_ = nullptr;
  unsigned capacity_ = 0;
  std::exception_ptr error_;
  std::atomic<bool> failed_{false};

 public:
  alignas(cache_line) patience owner_patience;
};

}  // namespace detail
REINS_NAMESPACE_END
