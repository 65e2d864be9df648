// A pool's tasks, and the queue that holds them until a thread is free.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>

#include "../os/processor.hpp"
#include "../os/spin_lock.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Owned jointly by the thread that runs it and by its future. Whichever finishes last destroys it.
class task {
 public:
  /// There is one `kind` object for each type of callable, so its address identifies that type.
  struct kind {
    void (*call)(task&) noexcept;
    void (*destroy)(task&) noexcept;
  };

  explicit task(const kind& own) : kind_(&own) {}
  task(const task&) = delete;
  task& operator=(const task&) = delete;

  /// The task may have been destroyed when this returns.
  void run() noexcept {
    kind_->call(*this);
    if ((state_.fetch_or(is_done) & is_abandoned) != 0) kind_->destroy(*this);
  }

  /// Gives up the future's ownership. Call it once.
  void abandon() noexcept {
    if (done() || (state_.fetch_or(is_abandoned) & is_done) != 0) kind_->destroy(*this);
  }

  [[nodiscard]] bool done() const { return (state_.load() & is_done) != 0; }
  [[nodiscard]] bool queued() const { return queued_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_a(const kind& other) const { return kind_ == &other; }

  std::exception_ptr error;

 protected:
  ~task() = default;

 private:
  friend class task_queue;

  static constexpr std::uint32_t is_done = 1;
  static constexpr std::uint32_t is_abandoned = 2;

  const kind* kind_;
  task* older_ = nullptr;
  task* newer_ = nullptr;
  std::atomic<std::uint32_t> state_{0};
  std::atomic<bool> queued_{false};
};

/// A FIFO queue from which any task can also be removed early.
class alignas(cache_line) task_queue {
 public:
  [[nodiscard]] std::size_t size() const { return size_.load(); }

  void push(task& added) {
    const std::scoped_lock lock(lock_);
    added.older_ = newest_;
    added.queued_.store(true, std::memory_order_relaxed);
    (newest_ != nullptr ? newest_->newer_ : oldest_) = &added;
    newest_ = &added;
    // A worker sleeps only after reading a size of 0, so only the step from 0 to 1 needs sequential
    // consistency.
    if (const std::size_t size = size_.load(std::memory_order_relaxed)) {
      size_.store(size + 1, std::memory_order_relaxed);
    } else {
      size_.store(1);
    }
  }

  task* pop() {
    if (size() == 0) return nullptr;
    const std::scoped_lock lock(lock_);
    return oldest_ != nullptr ? unlink(*oldest_) : nullptr;
  }

  /// Removes `wanted` from the queue. Returns null if it has already been started.
  task* take(task& wanted) {
    if (!wanted.queued()) return nullptr;
    const std::scoped_lock lock(lock_);
    return wanted.queued() ? unlink(wanted) : nullptr;
  }

  /// Removes the oldest task if it has the same kind as `model`. Otherwise returns null.
  task* pop_same_kind(const task& model) {
    if (size() == 0) return nullptr;
    const std::scoped_lock lock(lock_);
    return oldest_ != nullptr && oldest_->kind_ == model.kind_ ? unlink(*oldest_) : nullptr;
  }

 private:
  task* unlink(task& taken) {
    // The oldest task's `older_` is never read, so popping does not need to touch the next task.
    if (&taken == oldest_) {
      oldest_ = taken.newer_;
      if (oldest_ == nullptr) newest_ = nullptr;
    } else {
      taken.older_->newer_ = taken.newer_;
      (taken.newer_ != nullptr ? taken.newer_->older_ : newest_) = taken.older_;
    }
    taken.queued_.store(false, std::memory_order_relaxed);
    size_.store(size_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    return &taken;
  }

  spin_lock lock_;
  std::atomic<std::size_t> size_{0};
  task* oldest_ = nullptr;
  task* newest_ = nullptr;
};

}  // namespace detail
REINS_NAMESPACE_END
