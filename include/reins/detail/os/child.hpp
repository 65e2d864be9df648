// Runs a function under a deadline in a child process, or on a thread where there is no fork.
#pragma once

#include "platform.hpp"

#include <chrono>
#include <cstdint>
#include <string>

#include "../core/text.hpp"
#include "child_output.hpp"
#include "linux/child.hpp"
#include "threads.hpp"
#include "watched_thread.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// If false, a watched_child is a thread. Whatever it initialises then stays initialised in this
/// process, and a crash in it ends the program.
inline constexpr bool child_is_a_process = on_linux;

/// Returns when none of the children is running.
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

/// Runs `work` in a child process and returns its result. Where no child process can be forked,
/// `work` is not run.
inline child_answer ask_child(std::string (*work)(), std::chrono::milliseconds timeout) {
  if (!child_is_a_process) return {{}, "none can be forked on this system"};
  watched_child child([work](child_output& output) { output.add(work()); }, timeout);
  wait_for_children(child);
  if (child.state() == child_state::answered) return {child.text(), {}};
  if (child.state() == child_state::crashed) return {{}, "it crashed"};
  if (child.state() == child_state::not_run) return {{}, "it could not start"};
  return {{}, "it gave no answer in " + decimal(timeout.count()) + " s"};
}

}  // namespace detail
REINS_NAMESPACE_END
