// The pool's scheduler: which thread runs which work, and what a thread does while it waits.
#pragma once

#include <algorithm>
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
#include "caller_slot.hpp"
#include "loop_table.hpp"
#include "serial_runtimes.hpp"
#include "task.hpp"
#include "wait_queue.hpp"
#include "worker_threads.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Reference-counted: the pool and each of its futures hold one reference.
class dispatcher {
 public:
  /// There are no workers until resize() is called.
  dispatcher(unsigned partitions, const wait_setting& wait)
      : wait_(wait), loops_(partitions, wait) {}

  void add_ref() { references_.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  [[nodiscard]] unsigned size() const { return size_.load(); }
  [[nodiscard]] const wait_setting& wait() const { return wait_; }

  /// Whether this is a forked child's copy, which has no threads and whose locks may never be
  /// released.
  [[nodiscard]] bool forked() const { return process_.forked(); }

  /// Whether resize(size) would do nothing. False inside the pool's work, where resize() throws.
  [[nodiscard]] bool has_size(unsigned size) {
    if (thread_state_.get() != nullptr) return false;
    const std::scoped_lock lock(resize_mutex_);
    return size_.load() == size;
  }

  void resize(unsigned size, const worker_setup& setup) {
    if (thread_state_.get() != nullptr) {
      throw invalid_request("a pool cannot be resized from its own loop or task");
    }
    const std::scoped_lock lock(resize_mutex_);
    workers_.grow(size - 1, setup);
    size_.store(size);
    workers_.shrink(size - 1, stop_request::after_current_work);
    if (size == 1) run_queued();
  }

  /// Runs the remaining tasks, ends the workers, and releases the pool's reference.
  void close() {
    // At process exit, the system may have killed a worker while it held a lock.
    if (other_threads_were_ended()) return;
    // Inside the pool's own work, as when a task calls exit(), joining would deadlock.
    if (thread_state_.get() != nullptr) return workers_.detach_all();
    workers_.shrink(0, stop_request::when_idle);
    size_.store(1);
    run_queued();
    release();
  }

  /// Runs a parallel loop, and returns when it has finished.
  void run(const loop_body& body) {
    if (thread_state* const state = thread_state_.get()) return run_as(*state, body);
    runtimes_.refresh();
    if (!caller_slot_.try_take()) return run_as_task(body);
    caller_scope caller(*this, true,
                        size() > 1 && body.count > 1 ? reach::process : reach::this_thread);
    run_as(caller.state, body);
  }

  /// Call this before push(). It does the part that may throw, before the task exists.
  void prepare_push() {
    if (thread_state_.get() == nullptr && tasks_.size() == 0) runtimes_.refresh();
  }

  /// Queues a task. If there are no workers, the task has run when this returns.
  void push(task& added) {
    tasks_.push(added);
    if (size() == 1) {
      await(added, never);
    } else {
      wake_workers();
    }
  }

  /// Waits for a task, and helps meanwhile, so it may return late. False if `timeout` passed first.
  bool await(task& awaited, nanos timeout) {
    thread_state* const state = thread_state_.get();
    if (state == nullptr) return await_from_outside(awaited, timeout);
    if (run_task(*state, tasks_.take(awaited))) return true;
    return wait_helping(
        *state, {0, &awaited}, [&] { return awaited.done(); }, task_spin(), timeout);
  }

  /// False if `timeout` passed first.
  bool await_without_helping(task& awaited, nanos timeout) {
    return wait_queues_.of({0, &awaited})
        .wait([&] { return awaited.done(); }, [] { return false; }, [] {}, [] { return never; },
              task_spin(), timeout);
  }

  /// The main loop of a worker thread.
  void worker_main(worker_threads<dispatcher>::worker& self) {
    thread_state state{self.number()};
    if (!thread_state_.set(&state)) throw std::bad_alloc();
    self.report_started();
    const auto ready = [&] {
      return loops_.find(nullptr) || tasks_.size() != 0 ||
             self.stop_requested() != stop_request::none;
    };
    adaptive_spin spin_limit(wait_);
    for (spinner gap;;) {
      self.mark_searching();
      const bool slept = !gap.spin_until(ready, spin_limit.spin());
      if (slept) {
        self.sleep_unless(ready);
        gap.read_clock();
      }
      self.mark_busy();
      const stop_request stop_requested = self.stop_requested();
      bool worked = false;
      while (self.stop_requested() != stop_request::after_current_work &&
             (join_loop(state, nullptr) || run_oldest(state))) {
        worked = true;
      }
      if (stop_requested != stop_request::none) break;
      // Other threads took the work. Keep the same spin deadline, so that a worker which always
      // loses the race goes to sleep.
      if (!worked && !slept) continue;
      spin_limit.record(gap.waited());
      gap = {};
    }
    wake_workers();
  }

 private:
  /// The state of a thread while it runs the pool's work.
  struct thread_state {
    unsigned number = 0;
    work_scope scope{};
    /// The number of runtimes that have been made serial on this thread.
    std::size_t made_serial = 0;
  };

  /// Makes a calling thread one of the pool's threads until the end of the scope.
  class caller_scope {
   public:
    caller_scope(dispatcher& pool, bool holds_slot, reach extent) noexcept
        : pool_(pool), holds_slot_(holds_slot), runtimes_(pool.runtimes_.enter(extent, saved_)) {
      // Leave runtimes that are found later alone: the destructor would not restore them.
      state.made_serial = SIZE_MAX;
      // If this fails, a nested call finds the slot taken, and waits until it detects a stall.
      static_cast<void>(pool.thread_state_.set(&state));
    }
    caller_scope(const caller_scope&) = delete;
    caller_scope& operator=(const caller_scope&) = delete;

    ~caller_scope() {
      static_cast<void>(pool_.thread_state_.set(nullptr));
      pool_.runtimes_.leave(saved_, runtimes_);
      if (holds_slot_ && pool_.caller_slot_.release()) pool_.wait_queues_.wake_task_waiters();
    }

    thread_state state;

   private:
    dispatcher& pool_;
    bool holds_slot_;
    int saved_[serial_runtimes::capacity];
    std::size_t runtimes_;
  };

  /// Wraps the loop of a caller that found the caller slot taken, so that a worker can run it.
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

  void run_as_task(const loop_body& body) {
    loop_task wrapper(*this, body);
    push(wrapper);
    await(wrapper, never);
    if (wrapper.error) std::rethrow_exception(wrapper.error);
  }

  /// Waits on a thread that is not inside the pool's work. None of that work is below this call on
  /// the stack, so running other tasks cannot deadlock. It runs only tasks of the same kind as
  /// `awaited`: otherwise a thread that waits for a batch might start to save a checkpoint. It runs
  /// the oldest first: otherwise a chain of tasks that each wait for the previous one would nest on
  /// this stack.
  bool await_from_outside(task& awaited, nanos timeout) {
    const work_scope target{0, &awaited};
    bool try_others = !awaited.is_a(loop_task::own_kind);
    caller_slot::waiter waiter(caller_slot_);
    const auto dequeue = [&] {
      if (waiter.dequeue()) wait_queues_.wake_task_waiters();
    };
    const auto can_help = [&] {
      return waiter.may_take() &&
             (awaited.queued() || (try_others && tasks_.size() != 0) || loops_.find(&target));
    };
    const auto help = [&] {
      if (!waiter.try_take()) return;
      dequeue();
      caller_scope caller(*this, true, reach::this_thread);
      if (join_loop(caller.state, &target)) return;
      try_others = try_others && run_task(caller.state, tasks_.pop_same_kind(awaited));
      if (!try_others) run_task(caller.state, tasks_.take(awaited));
    };
    const auto before_sleep = [&] {
      if (!awaited.queued()) {
        dequeue();
        return never;
      }
      waiter.enqueue();
      if (waiter.is_stalled()) {
        dequeue();
        caller_scope extra(*this, false, reach::this_thread);
        run_task(extra.state, tasks_.take(awaited));
      }
      return caller_slot::check_period;
    };
    const bool done = wait_queues_.of(target).wait([&] { return awaited.done(); }, can_help, help,
                                                   before_sleep, task_spin(), timeout);
    dequeue();
    return done;
  }

  void run_as(thread_state& state, const loop_body& body) {
    const auto threads = static_cast<unsigned>((std::min<std::uint64_t>)(body.count, size()));
    loop_slot* const loop = threads > 1 ? loops_.take() : nullptr;
    if (loop == nullptr) return body.run(body.context, 0, body.count);

    const work_scope outer = state.scope;
    const work_scope target{loops_.bit_of(*loop)};
    state.scope.loops |= target.loops;
    loop->open(body, threads, state.number, state.scope);
    const bool woke_workers = wake_workers();
    wait_queues_.wake_enclosing(outer);
    loop->work_as_owner(state.number);
    state.scope = outer;
    if (!loop->finished()) {
      // Workers that had to be woken finish late. Keep that wait out of the loop's learnt spin.
      adaptive_spin cold(wait_);
      wait_helping(
          state, target, [&] { return loop->finished(); }, woke_workers ? cold : loop->owner_spin,
          never);
    }
    const std::exception_ptr error = loop->close();
    loops_.release(*loop);
    if (error) std::rethrow_exception(error);
  }

  template <class Done>
  bool wait_helping(thread_state& state, const work_scope& target, const Done& done,
                    adaptive_spin& spin_limit, nanos timeout) {
    return wait_queues_.of(target).wait(
        done, [&] { return loops_.find(&target) != nullptr; }, [&] { join_loop(state, &target); },
        [] { return never; }, spin_limit, timeout);
  }

  /// A thread's waits for tasks tend to be similar, so each thread learns its own spin. It is only
  /// a hint, so all pools share it.
  [[nodiscard]] adaptive_spin& task_spin() const {
    thread_local adaptive_spin own;
    if (!own.is_for(wait_)) own = adaptive_spin(wait_);
    return own;
  }

  /// Helps with any loop, or with one inside `target` if that is given. Returns whether it ran any
  /// items.
  bool join_loop(thread_state& state, const work_scope* target) {
    loop_slot* const loop = loops_.find(target);
    if (loop == nullptr) return false;
    // The slot may hold another loop by now.
    const bool joined = loop->join() && (!target || loop->scope().is_part_of(*target));
    const bool ran = joined && run_in_scope(state, loop->scope(),
                                            [&] { return loop->work_as_helper(state.number); });
    if (loop->leave()) wait_queues_.of({loops_.bit_of(*loop)}).wake();
    // This thread may have been counted as a helper meanwhile, so that no other was woken.
    if (!joined) wake_workers();
    return ran;
  }

  /// Returns false if `taken` is null.
  bool run_task(thread_state& state, task* taken) {
    if (taken == nullptr) return false;
    wait_queue& queue = wait_queues_.of({0, taken});
    run_in_scope(state, {0, taken}, [&] {
      taken->run();
      return true;
    });
    queue.wake();
    return true;
  }

  /// Running a trivial task costs less than passing it between CPUs. So if other threads are using
  /// the queue, a worker backs off briefly after such a task.
  bool run_oldest(thread_state& state) {
    constexpr std::uint64_t trivial_cycles = 1000;
    constexpr std::uint64_t cycles_away = 10'000;
    task* const oldest = tasks_.pop();
    if (oldest == nullptr) return false;
    const std::size_t left = tasks_.size();
    const std::uint64_t start = cycle_count();
    run_task(state, oldest);
    if (cycle_count() - start < trivial_cycles && tasks_.size() != left) {
      while (cycle_count() - start < cycles_away) spin_pause();
    }
    return true;
  }

  template <class Work>
  bool run_in_scope(thread_state& state, const work_scope& scope, const Work& work) noexcept {
    wake_workers();
    if (state.made_serial < runtimes_.size()) {
      int unused[serial_runtimes::capacity];
      state.made_serial = runtimes_.enter(reach::this_thread, unused);
    }
    const work_scope outer = std::exchange(state.scope, scope);
    const bool result = work();
    state.scope = outer;
    return result;
  }

  void run_queued() {
    if (tasks_.size() == 0) return;
    caller_scope caller(*this, caller_slot_.try_take(), reach::this_thread);
    while (run_task(caller.state, tasks_.pop())) {
    }
  }

  /// Wakes workers for the pending tasks and loops. Returns whether it woke any.
  bool wake_workers() {
    return workers_.has_sleepers() && workers_.wake_for(tasks_.size() + loops_.helpers_wanted());
  }

  // Read by every thread, and rarely written.
  const wait_setting wait_;
  fork_watch process_;
  thread_pointer<thread_state> thread_state_;
  std::atomic<unsigned> size_{1};
  serial_runtimes runtimes_;
  std::mutex resize_mutex_;

  loop_table loops_;
  task_queue tasks_;
  alignas(cache_line) worker_threads<dispatcher> workers_{*this};
  alignas(cache_line) wait_queues wait_queues_;
  alignas(cache_line) caller_slot caller_slot_;
  std::atomic<std::size_t> references_{1};
};

}  // namespace detail
REINS_NAMESPACE_END
