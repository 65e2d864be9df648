// watched_child for systems where reins does not fork. A thread isolates hangs, but not crashes.
#pragma once

#include "platform.hpp"

#if !REINS_OS_LINUX

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <utility>

#include "child_output.hpp"
#include "native_thread.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Has the interface of the class in linux/child.hpp. A thread cannot be killed, so one that hangs
/// is abandoned: `work` must own everything that it uses. An exception counts as a crash.
template <class Work>
class watched_child {
 public:
  watched_child(Work work, std::chrono::milliseconds deadline)
      : shared_(std::make_shared<shared_state>(std::move(work))), deadline_(deadline) {
    shared_->self = shared_;
    native_thread thread;
    if (thread.start(*shared_) == 0) {
      thread.detach();
    } else {
      shared_->self.reset();
      state_ = child_state::not_run;
    }
  }

  bool is_running() {
    if (state_ != child_state::running) return false;
    took_ = clock::now() - start_;
    const child_output& output = shared_->output;
    if (shared_->ended.load()) {
      state_ = output.done.load() ? child_state::answered : child_state::crashed;
    } else if (took_ >= deadline_) {
      state_ = output.ready.load() ? child_state::hung : child_state::not_run;
    } else {
      return true;
    }
    text_.assign(output.text, output.size.load());
    return false;
  }

  [[nodiscard]] child_state state() const { return state_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] double seconds() const { return took_.count(); }

 private:
  using clock = std::chrono::steady_clock;

  struct shared_state {
    explicit shared_state(Work given) : work(std::move(given)) {}

    void run() {
      const std::shared_ptr<shared_state> alive = std::move(self);
      try {
        output.ready.store(true);
        work(output);
        output.done.store(true);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the watcher sees that there is no answer
      }
      ended.store(true);
    }

    Work work;
    child_output output;
    std::atomic<bool> ended{false};
    std::shared_ptr<shared_state> self;  ///< Keeps this alive until the thread has taken ownership.
  };

  std::shared_ptr<shared_state> shared_;
  std::chrono::duration<double> deadline_;
  clock::time_point start_ = clock::now();
  std::chrono::duration<double> took_{};
  child_state state_ = child_state::running;
  std::string text_;
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
