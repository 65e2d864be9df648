// Runs a function in a forked child, so that a hang or a crash does not affect this process.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <new>
#include <string>
#include <utility>

#include "../child_output.hpp"
#include "../threads.hpp"
#include "after_fork.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Runs `work(child_output&)` in a child process for at most `deadline`. Not thread-safe.
///
/// A forked child has only the forking thread, and inherits any lock that another thread held. So
/// the child tests those locks before the work, and is replaced if the test fails or if it later
/// blocks on such a lock. The state is `hung` only if the work itself hangs, and `crashed` only if
/// it crashes twice.
template <class Work>
class watched_child {
 public:
  using milliseconds = std::chrono::milliseconds;

  watched_child(Work work, milliseconds deadline) : work_(std::move(work)), deadline_(deadline) {
    start();
  }

  watched_child(const watched_child&) = delete;
  watched_child& operator=(const watched_child&) = delete;
  ~watched_child() { end(); }

  /// Call this every few milliseconds until it returns false. The child has then ended.
  bool is_running() {
    if (state_ != child_state::running) return false;
    // A long gap means that the whole job was suspended, so count at most a second of it.
    const clock::time_point before = std::exchange(polled_, clock::now());
    const clock::duration gap = polled_ - before;
    (began_ ? worked_ : waited_) += (std::min<clock::duration>)(gap, std::chrono::seconds(1));

    if (child_ < 0) return finish(child_state::not_run);  // The fork or the mmap failed.
    const bool gone = has_ended();
    began_ = output_->ready.load();
    if (began_ && output_->done.load()) return finish(child_state::answered);
    if (gone && began_) {
      if (std::exchange(crashed_before_, true)) return finish(child_state::crashed);
      return replace();
    }
    if (gone || is_stuck_on_inherited_lock()) return replace();
    if (began_ && took() >= deadline_) return finish(child_state::hung);
    return true;
  }

  [[nodiscard]] child_state state() const { return state_; }

  /// Everything that the work wrote to its child_output.
  [[nodiscard]] const std::string& text() const { return text_; }

  /// How long the work ran.
  [[nodiscard]] double seconds() const { return static_cast<double>(took().count()) / 1000; }

 private:
  using clock = std::chrono::steady_clock;

  [[nodiscard]] milliseconds took() const {
    return std::chrono::duration_cast<milliseconds>(worked_);
  }

  void start() {
    began_ = false;
    waited_ = worked_ = {};
    void* const shared = ::mmap(nullptr, sizeof(child_output), PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return;
    output_ = new (shared) child_output;

    const pid_t parent = ::getpid();
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    child_ = ::fork();
    if (child_ == 0) run(parent);
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[noreturn]] void run(pid_t parent) noexcept {
    try {
      isolate_from_parent(parent);
      try_inherited_locks();
      output_->ready.store(true);
      work_(*output_);
      output_->done.store(true);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the parent sees that there is no answer
    }
    ::_exit(0);
  }

  /// Also true if the program ignores SIGCHLD or has reaped the child itself, since waitpid then
  /// fails.
  bool has_ended() {
    if (child_ > 0 && ::waitpid(child_, nullptr, WNOHANG) != 0) child_ = -1;
    return child_ < 0;
  }

  bool is_stuck_on_inherited_lock() {
    if (!began_ && waited_ > startup_timeout_) {
      startup_timeout_ *= 2;  // The machine may only be busy.
      return true;
    }
    const std::uintptr_t lock = deadlocked_on(child_);
    return lock != 0 && (!output_->ready.load() || is_in_own_library(lock));
  }

  /// Starts a new child. Retries continue for the length of the deadline, clamped to between 1 and
  /// 5 s.
  bool replace() {
    const auto spent = std::chrono::duration_cast<milliseconds>(polled_ - first_start_);
    if (spent > std::clamp(deadline_, milliseconds(1000), milliseconds(5000))) {
      return finish(child_state::not_run);
    }
    end();
    start();
    return true;
  }

  bool finish(child_state state) {
    state_ = crashed_before_ && state == child_state::not_run ? child_state::crashed : state;
    end();
    return false;
  }

  /// Kills the child. A child that is stuck in the kernel cannot be killed, so it is abandoned
  /// after a second. A child that has answered gets ten seconds, because a driver takes time to
  /// close its GPUs.
  void end() {
    if (!has_ended()) {
      // Kill its process group, which includes its own children. The group may not exist yet.
      if (::kill(-child_, SIGKILL) != 0) ::kill(child_, SIGKILL);
      const std::chrono::seconds longest(state_ == child_state::answered ? 10 : 1);
      const clock::time_point killed = clock::now();
      while (!has_ended() && clock::now() - killed < longest) sleep_for(milliseconds(1));
      child_ = -1;
    }
    if (output_ == nullptr) return;
    if (began_) text_.assign(output_->text, output_->size.load());
    ::munmap(std::exchange(output_, nullptr), sizeof(child_output));
  }

  Work work_;
  milliseconds deadline_;
  child_state state_ = child_state::running;
  std::string text_;
  bool crashed_before_ = false;
  /// How long a child may take to become ready.
  clock::duration startup_timeout_ = milliseconds(200);
  clock::time_point first_start_ = clock::now();
  clock::time_point polled_ = first_start_;

  // The current attempt.
  pid_t child_ = -1;
  child_output* output_ = nullptr;
  bool began_ = false;
  clock::duration waited_{};
  clock::duration worked_{};
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
