// Decides which thread of a pool does what, and what a waiting thread does meanwhile.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <new>
#include <utility>

#include "../../core/error.hpp"
#include "../os/fork.hpp"
#include "../os/native_thread.hpp"
#include "crew.hpp"
#include "loop_table.hpp"
#include "seat.hpp"
#include "serial_runtimes.hpp"
#include "task.hpp"
#include "waiting_room.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Shared by a pool and its futures. The last of them destroys it.
class dispatcher {
 public:
  /// It has no workers until resize().
  dispatcher(unsigned lanes, const wait_setting& wait) : wait_(wait), loops_(lanes, wait) {}

  void hold() { holders_.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    if (holders_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  [[nodiscard]] unsigned size() const { return size_.load(); }
  [[nodiscard]] const wait_setting& wait() const { return wait_; }

  /// In a forked child it has no threads, and its locks may be held for ever.
  [[nodiscard]] bool forked() const { return process_.forked(); }

  /// Whether resize() would neither change anything nor throw.
  [[nodiscard]] bool stays_at(unsigned size) {
    if (inside_.get() != nullptr) return false;
    const std::scoped_lock lock(resizing_);
    return size_.load() == size;
  }

  void resize(unsigned size, const worker_setup& setup) {
    if (inside_.get() != nullptr) {
      throw invalid_request("a pool cannot be resized from its own loop or task");
    }
    const std::scoped_lock lock(resizing_);
    crew_.grow(size - 1, setup);
    size_.store(size);
    crew_.shrink(size - 1, dismissal::after_this_work);
    if (size == 1) run_queued();
  }

  /// Runs the tasks that are left, ends the workers, and releases the pool's hold.
  void close() {
    if (other_threads_were_ended()) return;               // Perhaps with a lock held.
    if (inside_.get() != nullptr) return crew_.let_go();  // As when a task calls exit().
    crew_.shrink(0, dismissal::when_idle);
    size_.store(1);
    run_queued();
    release();
  }

  void run(const loop_body& body) {
    if (participant* const me = inside_.get()) return run_as(*me, body);
    runtimes_.refresh();
    if (!seat_.try_take()) return hand_over(body);
    visit guest(*this, true, size() > 1 && body.count > 1 ? reach::process : reach::this_thread);
    run_as(guest.me, body);
  }

  /// Before push(), since it may throw.
  void prepare_push() {
    if (inside_.get() == nullptr && tasks_.size() == 0) runtimes_.refresh();
  }

  /// With no workers, the task has run when this returns.
  void push(task& added) {
    tasks_.push(added);
    if (size() == 1) {
      await(added, never);
    } else {
      recruit();
    }
  }

  /// Works meanwhile, so it may return late. False if `timeout` passed first.
  bool await(task& awaited, nanos timeout) {
    participant* const me = inside_.get();
    if (me == nullptr) return await_from_outside(awaited, timeout);
    if (run_task(*me, tasks_.take(awaited))) return true;
    return wait_helping(*me, {0, &awaited}, [&] { return awaited.done(); }, task_wait(), timeout);
  }

  /// Does no work. False if `timeout` passed first.
  bool watch(task& awaited, nanos timeout) {
    return rooms_.of({0, &awaited})
        .wait([&] { return awaited.done(); }, [] { return false; }, [] {}, [] { return never; },
              task_wait(), timeout);
  }

  /// A worker's life.
  void employ(crew<dispatcher>::worker& self) {
    participant me{self.number()};
    if (!inside_.set(&me)) throw std::bad_alloc();
    self.report_started();
    const auto ready = [&] {
      return loops_.find(nullptr) || tasks_.size() != 0 || self.dismissed() != dismissal::none;
    };
    patience learnt(wait_);
    for (spinner gap;;) {
      self.mark_looking();
      const bool slept = !gap.spin_until(ready, learnt.spin());
      if (slept) {
        self.sleep_unless(ready);
        gap.read_clock();
      }
      self.mark_busy();
      const dismissal dismissed = self.dismissed();
      bool worked = false;
      while (self.dismissed() != dismissal::after_this_work &&
             (join_loop(me, nullptr) || run_oldest(me))) {
        worked = true;
      }
      if (dismissed != dismissal::none) break;
      if (!worked && !slept) continue;  // Others were quicker. If they always are, it will sleep.
      learnt.record(gap.waited());
      gap = {};
    }
    recruit();
  }

 private:
  /// A thread that is working for the pool.
  struct participant {
    unsigned number = 0;
    lineage within{};
    std::size_t made_serial = 0;  ///< How many of the runtimes.
  };

  /// While this lives, a calling thread is a participant.
  class visit {
   public:
    visit(dispatcher& pool, bool seated, reach extent) noexcept
        : pool_(pool), seated_(seated), runtimes_(pool.runtimes_.enter(extent, saved_)) {
      me.made_serial = SIZE_MAX;  // One that it made serial later would stay so.
      // Without it, a nested call would find the seat taken and wait for the stall.
      static_cast<void>(pool.inside_.set(&me));
    }
    visit(const visit&) = delete;
    visit& operator=(const visit&) = delete;

    ~visit() {
      static_cast<void>(pool_.inside_.set(nullptr));
      pool_.runtimes_.leave(saved_, runtimes_);
      if (seated_ && pool_.seat_.give_up()) pool_.rooms_.wake_for_any_task();
    }

    participant me;

   private:
    dispatcher& pool_;
    bool seated_;
    int saved_[serial_runtimes::capacity];
    std::size_t runtimes_;
  };

  /// The loop of a caller that found the seat taken. A worker may then be its owner.
  struct loop_task final : task {
    loop_task(dispatcher& own_pool, const loop_body& own_body)
        : task(own_kind), pool(own_pool), body(own_body) {}

    static void call(task& erased) noexcept {
      auto& self = static_cast<loop_task&>(erased);
      try {
        self.pool.run(self.body);
      } catch (...) {
        self.error = std::current_exception();
      }
    }

    static constexpr kind own_kind{&call, nullptr};
    dispatcher& pool;
    const loop_body& body;
  };

  void hand_over(const loop_body& body) {
    loop_task whole(*this, body);
    push(whole);
    await(whole, never);
    if (whole.error) std::rethrow_exception(whole.error);
  }

  /// Nothing of the pool's lies beneath this call, so it can also run other tasks. It keeps to the
  /// same kind, or the thread that waits for a batch might start saving a checkpoint. The oldest go
  /// first, or a chain of tasks that each wait for the last would all run on this stack.
  bool await_from_outside(task& awaited, nanos timeout) {
    const lineage whole{0, &awaited};
    bool try_others = !awaited.is_a(loop_task::own_kind);
    caller_seat::claim claim(seat_);
    const auto leave_line = [&] {
      if (claim.leave_line()) rooms_.wake_for_any_task();
    };
    const auto can_help = [&] {
      return claim.is_due() &&
             (awaited.queued() || (try_others && tasks_.size() != 0) || loops_.find(&whole));
    };
    const auto help = [&] {
      if (!claim.try_take()) return;
      leave_line();
      visit guest(*this, true, reach::this_thread);
      if (join_loop(guest.me, &whole)) return;
      try_others = try_others && run_task(guest.me, tasks_.pop_like(awaited));
      if (!try_others) run_task(guest.me, tasks_.take(awaited));
    };
    const auto before_sleep = [&] {
      if (!awaited.queued()) return leave_line(), never;
      claim.join_line();
      if (claim.is_stalled()) {
        leave_line();
        visit extra(*this, false, reach::this_thread);
        run_task(extra.me, tasks_.take(awaited));
      }
      return seat_.watch_period;
    };
    const bool done = rooms_.of(whole).wait([&] { return awaited.done(); }, can_help, help,
                                            before_sleep, task_wait(), timeout);
    leave_line();
    return done;
  }

  void run_as(participant& me, const loop_body& body) {
    const unsigned threads = body.count < size() ? static_cast<unsigned>(body.count) : size();
    loop_slot* const loop = threads > 1 ? loops_.take() : nullptr;
    if (loop == nullptr) return body.run(body.context, 0, body.count);

    const lineage outer = me.within;
    const lineage whole{loops_.bit_of(*loop)};
    me.within.loops |= whole.loops;
    loop->open(body, threads, me.number, me.within);
    const bool woke_workers = recruit();
    rooms_.wake_around(outer);
    loop->work_as_owner(me.number);
    me.within = outer;
    if (!loop->finished()) {
      // A worker that had to be woken ends as much later as it started.
      patience cold(wait_);
      wait_helping(
          me, whole, [&] { return loop->finished(); }, woke_workers ? cold : loop->owner_patience,
          never);
    }
    const std::exception_ptr error = loop->close();
    loops_.give_back(*loop);
    if (error) std::rethrow_exception(error);
  }

  template <class Done>
  bool wait_helping(participant& me, const lineage& whole, const Done& done, patience& learnt,
                    nanos timeout) {
    return rooms_.of(whole).wait(
        done, [&] { return loops_.find(&whole) != nullptr; }, [&] { join_loop(me, &whole); },
        [] { return never; }, learnt, timeout);
  }

  /// A thread's waits for tasks tend to be alike. It is only a hint, so pools may share it.
  [[nodiscard]] patience& task_wait() const {
    thread_local patience own;
    if (!own.is_for(wait_)) own = patience(wait_);
    return own;
  }

  /// Whether it ran any items.
  bool join_loop(participant& me, const lineage* whole) {
    loop_slot* const loop = loops_.find(whole);
    if (loop == nullptr) return false;
    // The slot may hold another loop by now.
    const bool joined = loop->join() && (!whole || loop->within().is_part_of(*whole));
    const bool ran =
        joined && work_within(me, loop->within(), [&] { return loop->work_as_member(me.number); });
    if (loop->leave()) rooms_.of({loops_.bit_of(*loop)}).wake();
    if (!joined) recruit();  // It may have been counted as a member meanwhile.
    return ran;
  }

  /// False if `taken` is null.
  bool run_task(participant& me, task* taken) {
    if (taken == nullptr) return false;
    waiting_room& room = rooms_.of({0, taken});
    work_within(me, {0, taken}, [&] { return taken->run(), true; });
    room.wake();
    return true;
  }

  /// A trivial task costs less to run than to pass between CPUs. While other threads are at the
  /// queue too, a worker that has run one keeps out of their way for a moment.
  bool run_oldest(participant& me) {
    constexpr std::uint64_t trivial_cycles = 1000;
    constexpr std::uint64_t cycles_away = 10'000;
    task* const oldest = tasks_.pop();
    if (oldest == nullptr) return false;
    const std::size_t left = tasks_.size();
    const std::uint64_t start = cycle_count();
    run_task(me, oldest);
    if (cycle_count() - start < trivial_cycles && tasks_.size() != left) {
      while (cycle_count() - start < cycles_away) spin_pause();
    }
    return true;
  }

  template <class Work>
  bool work_within(participant& me, const lineage& within, const Work& work) noexcept {
    recruit();
    if (me.made_serial < runtimes_.size()) {
      int unused[serial_runtimes::capacity];
      me.made_serial = runtimes_.enter(reach::this_thread, unused);
    }
    const lineage outer = std::exchange(me.within, within);
    const bool result = work();
    me.within = outer;
    return result;
  }

  void run_queued() {
    if (tasks_.size() == 0) return;
    visit guest(*this, seat_.try_take(), reach::this_thread);
    while (run_task(guest.me, tasks_.pop())) {
    }
  }

  /// Whether it woke a worker.
  bool recruit() { return crew_.has_sleepers() && crew_.rouse(tasks_.size() + loops_.vacancies()); }

  // Read by all, and seldom written.
  const wait_setting wait_;
  fork_watch process_;
  thread_pointer<participant> inside_;
  std::atomic<unsigned> size_{1};
  serial_runtimes runtimes_;
  std::mutex resizing_;

  loop_table loops_;
  task_queue tasks_;
  alignas(cache_line) crew<dispatcher> crew_{*this};
  alignas(cache_line) waiting_rooms rooms_;
  alignas(cache_line) caller_seat seat_;
  std::atomic<std::size_t> holders_{1};
};

}  // namespace detail
REINS_NAMESPACE_END
