// Runs a function under a deadline, apart from the caller.
#pragma once

#include "platform.hpp"

#include <chrono>
#include <cstdint>
#include <string>

#include "../core/text.hpp"
#include "child_notes.hpp"
#include "linux/child.hpp"
#include "threads.hpp"
#include "watched_thread.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Otherwise a watched_child is a thread: what it starts stays started, and its crash is the
/// program's.
inline constexpr bool child_is_a_process = on_linux;

/// Returns once none is running.
template <class... Children>
void wait_for_children(Children&... children) {
  constexpr int quick_polls = 100;
  for (std::int64_t polls = 0; (int{children.is_running()} + ...) > 0; ++polls) {
    sleep_for(std::chrono::milliseconds(polls < quick_polls ? 1 : 5));
  }
}

struct child_answer {
  std::string text;
  std::string failure;  ///< Why there is no answer, or empty.
};

/// What `work` returns in a child process. It is not run where there can be none.
inline child_answer ask_child(std::string (*work)(), std::chrono::milliseconds timeout) {
  if (!child_is_a_process) return {{}, "none can be forked on this system"};
  watched_child child([work](child_notes& notes) { notes.add(work()); }, timeout);
  wait_for_children(child);
  if (child.state() == child_state::answered) return {child.text(), {}};
  if (child.state() == child_state::crashed) return {{}, "it crashed"};
  if (child.state() == child_state::not_run) return {{}, "it could not start"};
  return {{}, "it gave no answer in " + decimal(timeout.count()) + " s"};
}

}  // namespace detail
REINS_NAMESPACE_END
