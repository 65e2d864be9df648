// A pool's worker threads: starting and ending them, their sleep, and waking them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <system_error>
#include <utility>

#include "../os/futex.hpp"
#include "../os/native_thread.hpp"
#include "../os/processor.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

enum class dismissal : std::uint8_t { none, when_idle, after_this_work };

/// Runs on each new worker, and may throw.
struct worker_setup {
  void (*run)(const void* context, unsigned number);
  const void* context;
};

/// Each worker calls `employer.employ(worker&)`, which calls `worker.report_started()` and returns
/// once the worker is dismissed.
///
/// No wake-up is lost, because each side writes before it reads the other's word. A thread that
/// offers work does so and then calls rouse(). A worker marks itself asleep and then looks for
/// work; and once it has marked itself busy, it calls rouse() for whatever work it leaves.
template <class Employer>
class crew {
 public:
  class alignas(cache_line) worker {
   public:
    worker(crew& team, unsigned number) : team_(team), number_(number) {}

    /// From 1. The calling thread is 0.
    [[nodiscard]] unsigned number() const { return number_; }
    [[nodiscard]] dismissal dismissed() const { return dismissed_.load(); }

    void report_started() { team_.report_started(nullptr); }
    void mark_busy() { status_.store(busy); }
    void mark_looking() { status_.store(looking, std::memory_order_release); }

    template <class Ready>
    void sleep_unless(const Ready& ready) {
      team_.sleepers_.fetch_add(1);
      status_.store(asleep);
      if (ready()) cancel_sleep();
      while (status_.load() == asleep) sleep_on(status_, asleep);
    }

    void run() {
      try {
        team_.setup_.run(team_.setup_.context, number_);
        team_.employer_.employ(*this);
      } catch (...) {  // Nothing throws once it has started.
        team_.report_started(std::current_exception());
      }
      mark_busy();
    }

   private:
    friend crew;

    static constexpr std::uint32_t busy = 0;
    static constexpr std::uint32_t looking = 1;
    static constexpr std::uint32_t asleep = 2;

    bool cancel_sleep() {
      std::uint32_t expected = asleep;
      if (!status_.compare_exchange_strong(expected, looking)) return false;
      team_.sleepers_.fetch_sub(1);
      return true;
    }

    bool wake() {
      if (!cancel_sleep()) return false;
      wake_one(status_);
      return true;
    }

    futex_word status_{busy};
    std::atomic<dismissal> dismissed_{dismissal::none};
    std::atomic<worker*> next_{nullptr};
    crew& team_;
    unsigned number_;
    native_thread thread_;
  };

  explicit crew(Employer& employer) : employer_(employer) {}
  crew(const crew&) = delete;
  crew& operator=(const crew&) = delete;

  ~crew() {
    for (worker* each = first_.load(); each != nullptr;) delete std::exchange(each, each->next_);
  }

  [[nodiscard]] bool has_sleepers() const { return sleepers_.load() != 0; }

  /// Sees to it that `wanted` workers are looking for work, the lowest numbers first, so that the
  /// same few stay warm. It wakes only a few itself, and they wake the rest. Whether it woke any.
  bool rouse(std::size_t wanted) {
    constexpr int most_wakes = 3;
    int wakes = 0;
    for (worker* each = first_.load(); each != nullptr; each = each->next_.load()) {
      if (wanted == 0 || wakes == most_wakes) break;
      const std::uint32_t status = each->status_.load();
      if (status == worker::asleep && each->wake()) ++wakes;
      if (status != worker::busy) --wanted;
    }
    return wakes != 0;
  }

  // One thread at a time calls the rest.

  /// Returns when `count` workers have started. If one cannot, there are as many as before.
  void grow(unsigned count, const worker_setup& setup) {
    const unsigned before = running_;
    setup_ = setup;
    try {
      std::atomic<worker*>* link = &first_;
      for (unsigned number = 1; number <= count; ++number, link = &link->load()->next_) {
        if (link->load() == nullptr) link->store(new worker(*this, number));
        if (number > running_) start(*link->load(), count);
      }
    } catch (...) {
      shrink(before, dismissal::after_this_work);
      throw;
    }
  }

  /// Returns when only `count` workers are left.
  void shrink(unsigned count, dismissal how) {
    dismiss(count, how);
    for_each_above(count, [](worker& each) { each.thread_.join(); });
    if (count < running_) running_ = count;
  }

  /// For a caller that cannot wait for them. This object must then never be destroyed.
  void let_go() {
    dismiss(0, dismissal::when_idle);
    for_each_above(0, [](worker& each) { each.thread_.detach(); });
  }

 private:
  /// One at a time, so that setups need not be thread-safe.
  void start(worker& fresh, unsigned count) {
    fresh.dismissed_.store(dismissal::none);
    starting_.store(1);
    if (const int error = fresh.thread_.start(fresh)) {
      throw std::system_error(error, std::generic_category(),
                              "reins: cannot start worker " + std::to_string(fresh.number_) +
                                  " of " + std::to_string(count) + "; " + thread_remedy(error));
    }
    ++running_;
    while (starting_.load() != 0) sleep_on(starting_, 1);
    if (start_error_) std::rethrow_exception(std::exchange(start_error_, nullptr));
  }

  void report_started(std::exception_ptr error) {
    start_error_ = std::move(error);
    starting_.store(0);
    wake_one(starting_);
  }

  void dismiss(unsigned count, dismissal how) {
    for_each_above(count, [how](worker& each) {
      each.dismissed_.store(how);
      each.wake();
    });
  }

  template <class Action>
  void for_each_above(unsigned count, const Action& action) {
    for (worker* each = first_.load(); each != nullptr; each = each->next_.load()) {
      if (each->number_ > count && each->number_ <= running_) action(*each);
    }
  }

  std::atomic<unsigned> sleepers_{0};
  /// A record outlives its thread, and serves the next of that number, so the list only grows.
  std::atomic<worker*> first_{nullptr};
  Employer& employer_;
  unsigned running_ = 0;
  worker_setup setup_{};
  futex_word starting_{0};
  std::exception_ptr start_error_;
};

}  // namespace detail
REINS_NAMESPACE_END
