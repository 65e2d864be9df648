// The result of a task that was submitted to a thread_pool.
#pragma once

#include <chrono>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "../core/error.hpp"
#include "../detail/os/native_thread.hpp"
#include "../detail/pool/dispatcher.hpp"
#include "../detail/pool/task.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// What a call returned, be it a value, a reference or nothing.
template <class Result>
class task_result : public task {
 public:
  using task::task;

  template <class Call>
  void store(Call&& call) {
    if constexpr (std::is_void_v<Result>) {
      std::forward<Call>(call)();
    } else {
      value_.emplace(std::forward<Call>(call), 0);
    }
  }

  Result take() {
    if (error) std::rethrow_exception(std::exchange(error, nullptr));
    if constexpr (!std::is_void_v<Result>) return std::forward<Result>(value_->held);
  }

 protected:
  ~task_result() = default;

 private:
  struct box {
    template <class Call>
    box(Call&& call, int /*not a copy*/) : held(std::forward<Call>(call)()) {}
    std::conditional_t<std::is_void_v<Result>, char, Result> held;
  };

  std::optional<box> value_;
};

template <class Call>
using result_of_task = std::remove_cv_t<decltype(std::declval<std::decay_t<Call>>()())>;

template <class Call>
class call_task final : public task_result<result_of_task<Call>> {
 public:
  template <class Given>
  call_task(std::in_place_t, Given&& given)
      : task_result<result_of_task<Call>>(own_kind),
        call_(std::in_place, std::forward<Given>(given)) {}

 private:
  static void call(task& erased) noexcept {
    auto& self = static_cast<call_task&>(erased);
    try {
      self.store(std::move(*self.call_));
    } catch (...) {
      self.error = std::current_exception();
    }
    self.call_.reset();  // What it captured is released before anybody learns that it is done.
  }

  static void destroy(task& erased) noexcept { delete &static_cast<call_task&>(erased); }

  static constexpr task::kind own_kind{&call, &destroy};
  std::optional<Call> call_;
};

}  // namespace detail

template <class Wait, class... Policies>
class thread_pool;
template <class Pool, class Fill>
class prefetcher;

/// Destroying it neither waits for the task nor cancels it. It may outlive its pool. Several
/// threads may call the const members at once.
template <class Result>
class future {
 public:
  future() = default;
  future(future&& other) noexcept
      : task_(std::exchange(other.task_, nullptr)), pool_(other.pool_) {}

  future& operator=(future&& other) noexcept {
    future moved(std::move(other));
    std::swap(task_, moved.task_);
    std::swap(pool_, moved.pool_);
    return *this;
  }

  ~future() {
    if (task_ == nullptr) return;
    task_->abandon();
    pool_->release();
  }

  /// False if it was made empty, has been moved from, or get() has been called. The other members
  /// then throw invalid_request.
  [[nodiscard]] bool valid() const noexcept { return task_ != nullptr; }

  [[nodiscard]] bool ready() const { return checked().done(); }

  /// Waits, and returns what the task returned or throws what it threw.
  Result get() {
    wait();
    const future spent(std::move(*this));
    return spent.task_->take();
  }

  /// Runs the task on this thread if no worker has started it, and otherwise helps.
  void wait() const {
    if (is_pending()) pool_->await(*task_, detail::never);
  }

  /// Whether the task is done. It runs no work, so it returns on time.
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(std::chrono::duration<Rep, Period> timeout) const {
    constexpr double a_century = 3e18;
    const double count = std::chrono::duration<double, std::nano>(timeout).count();
    if (!is_pending()) return true;
    if (count > a_century) return pool_->watch(*task_, detail::never);
    return pool_->watch(*task_, count > 0 ? static_cast<detail::nanos>(count) : 0);
  }

 private:
  template <class, class...>
  friend class thread_pool;
  template <class, class>
  friend class prefetcher;

  using dispatcher = detail::dispatcher;

  future(detail::task_result<Result>* task, dispatcher& pool) : task_(task), pool_(&pool) {
    pool.hold();
  }

  [[nodiscard]] detail::task& checked() const {
    if (task_ == nullptr) {
      throw invalid_request("this future has no task: it is empty, was moved, or get() was called");
    }
    return *task_;
  }

  [[nodiscard]] bool is_lost() const {
    return !checked().done() && (pool_->forked() || detail::other_threads_were_ended());
  }

  [[nodiscard]] bool is_pending() const {
    if (is_lost()) {
      if (!pool_->forked())
        throw invalid_request(
            "this task was not done when the process began to exit, and its workers are gone");
      throw invalid_request(
          "this task was not done when the process forked, and runs only in the parent: wait for "
          "it before the fork, or submit it again");
    }
    return !task_->done();
  }

  detail::task_result<Result>* task_ = nullptr;
  dispatcher* pool_ = nullptr;
};

REINS_NAMESPACE_END
