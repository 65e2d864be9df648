#include "os/capture.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

namespace cli {
namespace {

/// A child whose output and errors go to a pipe. The destructor kills its process group.
class child_program {
 public:
  explicit child_program(std::vector<std::string> words) {
    std::vector<char*> list;
    list.reserve(words.size() + 1);
    for (std::string& word : words) list.push_back(word.data());
    list.push_back(nullptr);
    int ends[2] = {-1, -1};
    if (::pipe2(ends, O_CLOEXEC) == 0) child_ = ::fork();
    if (child_ < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot start Python");
    }
    if (child_ == 0) execute(list, ends[1]);
    ::setpgid(child_, child_);
    ::close(ends[1]);
    pipe_ = ends[0];
  }

  child_program(const child_program&) = delete;
  child_program& operator=(const child_program&) = delete;

  /// Waits at most a second, because a child can be stuck in the kernel, as on a dead network disk.
  ~child_program() {
    ::close(pipe_);
    ::kill(-child_, SIGKILL);
    for (int tries = 0; tries < 1000 && ::waitpid(child_, nullptr, WNOHANG) == 0; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }

  [[nodiscard]] std::optional<std::string> read_until(std::string_view last,
                                                      std::chrono::milliseconds deadline) const {
    using clock = std::chrono::steady_clock;
    const clock::time_point end = clock::now() + deadline;
    std::string text;
    while (text.size() < most_captured && text.find(last) == std::string::npos) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(end - clock::now()).count();
      if (left <= 0) return std::nullopt;
      pollfd watched{pipe_, POLLIN, 0};
      if (::poll(&watched, 1, static_cast<int>(left)) <= 0) continue;
      char block[16384];
      const ssize_t size = ::read(pipe_, block, sizeof block);
      if (size == 0 || (size < 0 && errno != EINTR)) break;
      if (size > 0) text.append(block, static_cast<std::size_t>(size));
    }
    return text;
  }

 private:
  [[noreturn]] static void execute(const std::vector<char*>& words, int pipe) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(pipe, STDOUT_FILENO);
    ::dup2(pipe, STDERR_FILENO);
    const int nothing = ::open("/dev/null", O_RDONLY);
    if (nothing >= 0) ::dup2(nothing, STDIN_FILENO);
    ::execv(words[0], words.data());  // Unlike execvp, never falls back to a shell.
    const char* const cause = std::strerror(errno);
    ::_exit(::write(STDERR_FILENO, cause, std::strlen(cause)) < 0 ? 126 : 127);
  }

  pid_t child_ = -1;
  int pipe_ = -1;
};

}  // namespace

std::optional<std::string> capture(std::vector<std::string> words, std::string_view last,
                                   std::chrono::milliseconds deadline) {
  return child_program{std::move(words)}.read_until(last, deadline);
}

}  // namespace cli
