// Runs a function on a thread, which contains its hangs, where no process can be forked for it.
#pragma once

#include "platform.hpp"

#if !REINS_OS_LINUX

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <utility>

#include "child_notes.hpp"
#include "native_thread.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// As linux/child.hpp's. A thread cannot be killed, so one that hangs is left behind: `work` must
/// own all that it uses. An exception counts as a crash.
template <class Work>
class watched_child {
 public:
  watched_child(Work work, std::chrono::milliseconds deadline)
      : errand_(std::make_shared<errand>(std::move(work))), deadline_(deadline) {
    errand_->self = errand_;
    native_thread thread;
    if (thread.start(*errand_) == 0) {
      thread.detach();
    } else {
      errand_->self.reset();
      state_ = child_state::not_run;
    }
  }

  bool is_running() {
    if (state_ != child_state::running) return false;
    took_ = clock::now() - start_;
    const child_notes& notes = errand_->notes;
    if (errand_->ended.load()) {
      state_ = notes.done.load() ? child_state::answered : child_state::crashed;
    } else if (took_ >= deadline_) {
      state_ = notes.ready.load() ? child_state::hung : child_state::not_run;
    } else {
      return true;
    }
    text_.assign(notes.text, notes.size.load());
    return false;
  }

  [[nodiscard]] child_state state() const { return state_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] double seconds() const { return took_.count(); }

 private:
  using clock = std::chrono::steady_clock;

  struct errand {
    explicit errand(Work given) : work(std::move(given)) {}

    void run() {
      const std::shared_ptr<errand> alive = std::move(self);
      try {
        notes.ready.store(true);
        work(notes);
        notes.done.store(true);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the watcher sees that there is no answer
      }
      ended.store(true);
    }

    Work work;
    child_notes notes;
    std::atomic<bool> ended{false};
    std::shared_ptr<errand> self;  ///< The thread's hold, until it takes that over.
  };

  std::shared_ptr<errand> errand_;
  std::chrono::duration<double> deadline_;
  clock::time_point start_ = clock::now();
  std::chrono::duration<double> took_{};
  child_state state_ = child_state::running;
  std::string text_;
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
