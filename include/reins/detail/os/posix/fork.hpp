// Calls that are made around each fork.
#pragma once

#include "../platform.hpp"

#if REINS_OS_POSIX

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <new>

REINS_NAMESPACE_BEGIN
namespace detail {

/// pthread_atfork, unless `done`. A static's guard would do the same, but a fork on another thread
/// makes this call wait, and its child would then find the guard held for ever. Threads that race
/// may each register, so the handlers must bear being called twice.
inline bool register_for_forks(std::atomic<bool>& done, void (*before)(), void (*in_parent)(),
                               void (*in_child)()) {
  if (done.load(std::memory_order_acquire)) return true;
  if (::pthread_atfork(before, in_parent, in_child) != 0) return false;
  done.store(true, std::memory_order_release);
  return true;
}

/// From start() until this is destroyed, a thread that forks calls `call(1)` first.
///
/// pthread_atfork cannot take a handler back, so one handler walks a table. The table has no lock,
/// which a fork could leave held. A second copy of it, in another shared object, does no harm.
class before_fork {
 public:
  using function = int(int);

  before_fork() = default;
  before_fork(const before_fork&) = delete;
  before_fork& operator=(const before_fork&) = delete;

  ~before_fork() {
    if (slot_ != nullptr) slot_->store(nullptr);
  }

  /// Whether `call` is registered now. Only the first that succeeds counts.
  bool start(function* call) {
    static std::atomic<bool> done{false};
    if (!register_for_forks(done, &call_all, nullptr, nullptr) || call == nullptr) return false;
    for (std::atomic<function*>& slot : table) {
      function* empty = nullptr;
      if (slot_ == nullptr && slot.compare_exchange_strong(empty, call)) slot_ = &slot;
    }
    return slot_ != nullptr;
  }

 private:
  static void call_all() {
    for (const std::atomic<function*>& slot : table) {
      if (function* const call = slot.load()) call(1);
    }
  }

  static inline std::atomic<function*> table[64] = {};
  std::atomic<function*>* slot_ = nullptr;
};

/// From now on, a thread that forks calls `before`, and then `after` in both processes. They can
/// hold a lock across the fork, so that the child finds it free and what it guards whole.
inline void around_every_fork(void (*before)(), void (*after)()) {
  if (::pthread_atfork(before, after, after) != 0) throw std::bad_alloc();
}

/// Tells whether this process is a forked copy of the one in which the object was made. It points
/// at its maker's counter, so it works from a shared object that has another.
class fork_watch {
 public:
  fork_watch() {
    static std::atomic<bool> done{false};
    if (!register_for_forks(done, nullptr, nullptr, [] { ++forks; })) throw std::bad_alloc();
  }

  [[nodiscard]] bool forked() const { return counter_->load(std::memory_order_relaxed) != seen_; }

 private:
  static inline std::atomic<unsigned> forks{0};
  const std::atomic<unsigned>* counter_ = &forks;
  unsigned seen_ = forks.load();
};

/// Keeps forks out of a brief call that takes a lock of the system's, which the child would find
/// held for ever. Another copy of the count, in another shared object, has its own handlers.
class fork_barrier {
 public:
  /// Leaves `call` out if a fork is under way.
  template <class Call>
  static void unless_forking(const Call& call) {
    register_for_forks(registered, &await_calls, [] { state -= forking; }, [] { state = 0; });
    const struct passage {
      bool is_open = state++ < forking;
      ~passage() { --state; }
    } own{};
    if (own.is_open) call();
  }

 private:
  /// It gives up after a second, since a signal handler that forks may have interrupted the call.
  static void await_calls() {
    state += forking;
    for (int naps = 0; state % forking != 0 && naps < 10'000; ++naps) ::usleep(50);
  }

  static constexpr unsigned forking = 1U << 16U;
  static inline std::atomic<bool> registered{false};
  static inline std::atomic<unsigned> state{0};  ///< The forks, and the calls below them.
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
