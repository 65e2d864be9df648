// Fork handlers, and detecting a fork.
#pragma once

#include "platform.hpp"

#if REINS_OS_POSIX
#include <pthread.h>
#include <unistd.h>
#endif

#include <atomic>
#include <new>

REINS_NAMESPACE_BEGIN
namespace detail {

#if REINS_OS_POSIX

/// Calls pthread_atfork unless `done` is set. A function-local static cannot replace the flag: this
/// call blocks while another thread forks, and the child would inherit the static's guard locked
/// for ever. Racing threads may both register, so the handlers must tolerate being called twice.
inline bool register_for_forks(std::atomic<bool>& done, void (*before)(), void (*in_parent)(),
                               void (*in_child)()) {
  if (done.load(std::memory_order_acquire)) return true;
  if (::pthread_atfork(before, in_parent, in_child) != 0) return false;
  done.store(true, std::memory_order_release);
  return true;
}

/// From start() until this object is destroyed, a thread that forks calls `call(1)` first.
///
/// pthread_atfork cannot remove a handler, so a single handler walks a table. The table has no
/// lock, because a fork could leave it locked. A second table in another shared object is harmless.
class before_fork {
 public:
  using function = int(int);

  before_fork() = default;
  before_fork(const before_fork&) = delete;
  before_fork& operator=(const before_fork&) = delete;

  ~before_fork() {
    if (slot_ != nullptr) slot_->store(nullptr);
  }

  /// Returns whether a function is now registered. After one success, later calls change nothing.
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

/// From now on, a thread that forks calls `before` first, and then `after` in both processes. Use
/// them to hold a lock across the fork, so that the child gets the lock free and its data
/// consistent.
inline void around_every_fork(void (*before)(), void (*after)()) {
  if (::pthread_atfork(before, after, after) != 0) throw std::bad_alloc();
}

/// Tells whether the process has forked since this object was created, and this is the child. It
/// points to the counter of the shared object that created it, so other shared objects can use it
/// too.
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

/// Delays forks during a short call that takes a system lock, which a child would otherwise inherit
/// locked for ever. Each shared object has its own counter and its own fork handlers.
class fork_barrier {
 public:
  /// Runs `call`, or skips it if a fork is in progress.
  template <class Call>
  static void unless_forking(const Call& call) {
    register_for_forks(registered, &await_calls, [] { state -= forking; }, [] { state = 0; });
    const struct call_guard {
      bool is_open = state++ < forking;
      ~call_guard() { --state; }
    } own{};
    if (own.is_open) call();
  }

 private:
  /// Gives up after about a second, because a signal handler that forks may have interrupted the
  /// call.
  static void await_calls() {
    state += forking;
    for (int naps = 0; state % forking != 0 && naps < 10'000; ++naps) ::usleep(50);
  }

  static constexpr unsigned forking = 1U << 16U;
  static inline std::atomic<bool> registered{false};
  /// Counts forks in progress in units of `forking`, and running calls in the bits below.
  static inline std::atomic<unsigned> state{0};
};

#else

// Windows has no fork, so these do nothing.

struct before_fork {
  using function = int(int);
  bool start(function* /*call*/) { return true; }
};

inline void around_every_fork(void (* /*before*/)(), void (* /*after*/)()) {}

struct fork_watch {
  [[nodiscard]] bool forked() const { return false; }
};

struct fork_barrier {
  template <class Call>
  static void unless_forking(const Call& call) {
    call();
  }
};

#endif

}  // namespace detail
REINS_NAMESPACE_END
