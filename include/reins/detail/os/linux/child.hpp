// Runs a function in a forked copy of this process, which contains its hangs and crashes.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <utility>

#include "../child_notes.hpp"
#include "../threads.hpp"
#include "after_fork.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Runs `work(child_notes&)` in a child, for at most `deadline`. Use it on one thread.
///
/// A child has only the thread that forked it, and copies of whatever the others held locked or
/// half changed. So it tries those locks before the work, and is replaced if that fails, or if it
/// waits on one later. Only the work itself is ever called hung, and it has to crash twice.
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

  /// Call it every few milliseconds until it is false. By then the child is gone.
  bool is_running() {
    if (state_ != child_state::running) return false;
    // A long gap means that the whole job was suspended, which is not the work's time.
    const clock::time_point before = std::exchange(polled_, clock::now());
    const clock::duration gap = polled_ - before;
    (began_ ? worked_ : waited_) += gap < std::chrono::seconds(1) ? gap : std::chrono::seconds(1);

    if (child_ < 0) return finish(child_state::not_run);  // The system refused to make one.
    const bool gone = has_ended();
    began_ = notes_->ready.load();
    if (began_ && notes_->done.load()) return finish(child_state::answered);
    if (gone && began_) {
      if (std::exchange(crashed_before_, true)) return finish(child_state::crashed);
      return replace();
    }
    if (gone || is_stuck_on_ours()) return replace();
    if (began_ && took() >= deadline_) return finish(child_state::hung);
    return true;
  }

  [[nodiscard]] child_state state() const { return state_; }

  /// All that the work added.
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
    void* const shared = ::mmap(nullptr, sizeof(child_notes), PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return;
    notes_ = new (shared) child_notes;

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
      leave_program(parent);
      try_inherited_locks();
      notes_->ready.store(true);
      work_(*notes_);
      notes_->done.store(true);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the parent sees that there is no answer
    }
    ::_exit(0);
  }

  /// Also where the program ignores SIGCHLD or has reaped the child itself: waitpid then fails.
  bool has_ended() {
    if (child_ > 0 && ::waitpid(child_, nullptr, WNOHANG) != 0) child_ = -1;
    return child_ < 0;
  }

  bool is_stuck_on_ours() {
    if (!began_ && waited_ > patience_) {
      patience_ *= 2;  // The machine may only be busy.
      return true;
    }
    const std::uintptr_t lock = deadlocked_on(child_);
    return lock != 0 && (!notes_->ready.load() || is_in_own_library(lock));
  }

  /// There are new tries for as long as the deadline, but for 1 s at least and 5 s at most.
  bool replace() {
    const auto spent = std::chrono::duration_cast<milliseconds>(polled_ - first_start_);
    if (spent > milliseconds(5000) || (spent > milliseconds(1000) && spent > deadline_)) {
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

  /// A child that is stuck in the kernel cannot be killed, so after a second it is left behind. One
  /// that has answered gets longer, since a driver takes time to close its GPUs.
  void end() {
    if (!has_ended()) {
      // Its group holds whatever it started. Before it has made one, there is only itself.
      if (::kill(-child_, SIGKILL) != 0) ::kill(child_, SIGKILL);
      const std::chrono::seconds longest(state_ == child_state::answered ? 10 : 1);
      const clock::time_point killed = clock::now();
      while (!has_ended() && clock::now() - killed < longest) sleep_for(milliseconds(1));
      child_ = -1;
    }
    if (notes_ == nullptr) return;
    if (began_) text_.assign(notes_->text, notes_->size.load());
    ::munmap(std::exchange(notes_, nullptr), sizeof(child_notes));
  }

  Work work_;
  milliseconds deadline_;
  child_state state_ = child_state::running;
  std::string text_;
  bool crashed_before_ = false;
  clock::duration patience_ = milliseconds(200);  ///< For a child to become ready.
  clock::time_point first_start_ = clock::now();
  clock::time_point polled_ = first_start_;

  // Of the present try.
  pid_t child_ = -1;
  child_notes* notes_ = nullptr;
  bool began_ = false;
  clock::duration waited_{};
  clock::duration worked_{};
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
