// Runs a function in a forked copy of this process, which contains its hangs and crashes.
#pragma once

#include "platform.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <string>
#include <system_error>

#include "../core/text.hpp"
#include "../core/time.hpp"
#include "threads.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct child_answer {
  std::string text;
  std::string failure;  ///< Why there is no answer, or empty.
};

/// Ends the answer. The pipe's end cannot: another thread's child may hold it open.
inline constexpr char answer_end = '\0';

[[noreturn]] inline void answer_and_exit(std::string (*work)(), int pipe) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The program's handlers would save its checkpoint, or report its crash, a second time.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE}) {
    static_cast<void>(std::signal(number, SIG_DFL));
  }
  try {
    const std::string text = work() + answer_end;
    for (std::size_t sent = 0; sent < text.size();) {
      const ssize_t size = ::write(pipe, text.data() + sent, text.size() - sent);
      if (size < 0 && errno != EINTR) break;
      if (size > 0) sent += static_cast<std::size_t>(size);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the parent sees that there is no answer
  }
  ::_exit(0);
}

inline child_answer read_answer(int pipe, std::chrono::milliseconds timeout) {
  using clock = std::chrono::steady_clock;
  constexpr int slice_ms = 10;
  const clock::time_point start = clock::now();
  std::string text;
  do {
    pollfd watched{pipe, POLLIN, 0};
    if (::poll(&watched, 1, slice_ms) <= 0) continue;
    char block[4096];
    const ssize_t size = ::read(pipe, block, sizeof block);
    if (size == 0 || (size < 0 && errno != EINTR)) return {{}, "it crashed"};
    if (size > 0) text.append(block, static_cast<std::size_t>(size));
    if (!text.empty() && text.back() == answer_end) return {text.substr(0, text.size() - 1), {}};
  } while (std::chrono::duration_cast<std::chrono::milliseconds>(clock::now() - start) < timeout);
  return {{}, "it gave no answer in " + decimal(timeout.count()) + " s"};
}

/// A child that is stuck in the kernel cannot be killed, so after a second it is left behind.
inline void end_child(pid_t child) {
  for (int tries = 0; tries < 1000 && ::waitpid(child, nullptr, WNOHANG) == 0; ++tries) {
    if (tries == 0) ::kill(child, SIGKILL);
    sleep_for(std::chrono::milliseconds(1));
  }
}

/// What `work` returns there, which must hold no null byte. The child has only this thread, so a
/// lock that another held stays locked in it; the timeout covers that too.
inline child_answer ask_child(std::string (*work)(), std::chrono::milliseconds timeout) {
  int ends[2] = {-1, -1};
  const pid_t child = ::pipe2(ends, O_CLOEXEC) == 0 ? ::fork() : -1;
  const int error = errno;
  if (child == 0) answer_and_exit(work, ends[1]);
  if (ends[1] >= 0) ::close(ends[1]);
  const struct cleaner {
    pid_t child;
    int pipe;
    ~cleaner() {
      if (pipe >= 0) ::close(pipe);
      if (child > 0) end_child(child);
    }
  } clean_at_exit{child, ends[0]};
  if (child < 0) return {{}, "it could not start: " + std::generic_category().message(error)};
  return read_answer(ends[0], timeout);
}

}  // namespace detail
REINS_NAMESPACE_END
