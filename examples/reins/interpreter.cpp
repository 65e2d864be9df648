#include "interpreter.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <reins/core/text.hpp>
#include <string_view>
#include <system_error>
#include <thread>

#include "input.hpp"

namespace cli {
namespace {

using namespace std::string_view_literals;

// For Python 2.7 and 3. The marks set the answer apart from whatever a site's start-up prints.
constexpr const char* script = R"(
import sys
sys.path[:] = [each for each in sys.path if each]
import os
def folder(name):
    try:
        if sys.version_info[0] == 2:
            import imp
            return imp.find_module(name)[1]
        for finder in sys.meta_path:
            spec = hasattr(finder, 'find_spec') and finder.find_spec(name, None)
            if spec:
                return os.path.dirname(spec.origin) if spec.has_location else ''
    except Exception:
        pass
    return ''
facts = ['version=%d.%d.%d' % sys.version_info[:3], 'executable=' + (sys.executable or '')]
facts += ['path=' + each for each in sys.path]
facts += [name + '=' + folder(name) for name in sys.argv[1:]]
text = '\0'.join(['', 'reins{'] + facts + ['}reins', ''])
with os.fdopen(1, 'wb') as out:
    out.write(text if isinstance(text, bytes) else os.fsencode(text))
os._exit(0)
)";
constexpr std::string_view opening = "\0reins{\0"sv;
constexpr std::string_view closing = "\0}reins\0"sv;

std::optional<std::string> python_in(std::string_view folder) {
  for (const char* name : {"/python3", "/python"}) {
    std::string path = std::string{folder} + name;
    std::error_code ignored;
    if (::access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored)) {
      return path;
    }
  }
  return std::nullopt;
}

/// A program whose output, and errors, go to a pipe. It has a process group of its own, since a
/// version manager's wrapper has children, and all of them end with this object.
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

  /// One that is stuck in the kernel, as on a dead network disk, is left behind after a second.
  ~child_program() {
    ::close(pipe_);
    ::kill(-child_, SIGKILL);
    for (int tries = 0; tries < 1000 && ::waitpid(child_, nullptr, WNOHANG) == 0; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }

  /// What it prints until `last`, its end or a megabyte. No value if the time runs out first.
  [[nodiscard]] std::optional<std::string> read_until(std::string_view last,
                                                      std::chrono::milliseconds deadline) const {
    using clock = std::chrono::steady_clock;
    constexpr std::size_t most = std::size_t{1} << 20U;
    const clock::time_point end = clock::now() + deadline;
    std::string text;
    while (text.size() < most && text.find(last) == std::string::npos) {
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
    ::execv(words[0], words.data());  // Unlike execvp, it never hands a file to a shell.
    const char* const cause = std::strerror(errno);
    ::_exit(::write(STDERR_FILENO, cause, std::strlen(cause)) < 0 ? 126 : 127);
  }

  pid_t child_ = -1;
  int pipe_ = -1;
};

std::vector<std::string_view> folders_on_path() {
  const char* const path = std::getenv("PATH");
  return reins::detail::split(path != nullptr ? path : "", ":");
}

std::string program_named(const std::string& python) {
  if (python.find('/') == std::string::npos) {
    for (const std::string_view folder : folders_on_path()) {
      std::string path = std::string{folder} + '/' + python;
      if (::access(path.c_str(), X_OK) == 0) return path;
    }
  }
  return python_in(python + "/bin").value_or(python_in(python).value_or(python));
}

}  // namespace

std::optional<std::string> python_on_path() {
  for (const std::string_view folder : folders_on_path()) {
    if (auto found = python_in(folder)) return found;
  }
  return std::nullopt;
}

interpreter ask_interpreter(const std::string& python, const std::vector<std::string>& packages,
                            std::chrono::milliseconds deadline) {
  std::vector<std::string> words{program_named(python), "-B", "-c", script};
  words.insert(words.end(), packages.begin(), packages.end());
  const std::optional<std::string> output = child_program{words}.read_until(closing, deadline);
  if (!output) {
    throw bad_input(python, "this Python gave no answer in " +
                                reins::detail::decimal(deadline.count()) + " s: raise --timeout");
  }
  const std::size_t first = output->find(opening);
  const std::size_t last = output->find(closing, first);
  if (last == std::string::npos) {
    const auto lines = reins::detail::split(*output, "\r\n");
    throw bad_input(python, "it does not run as a Python" +
                                (lines.empty() ? "" : ": " + excerpt(std::string{lines.back()})));
  }

  interpreter found;
  const std::string answer = output->substr(first, last - first);
  for (const std::string_view fact : reins::detail::split(answer, "\0"sv)) {
    const std::size_t cut = fact.find('=');
    if (cut == std::string_view::npos || cut + 1 == fact.size()) continue;
    const std::string key{fact.substr(0, cut)};
    std::string& value = key == "version"      ? found.version
                         : key == "executable" ? found.executable
                         : key == "path"       ? found.search_path.emplace_back()
                                               : found.packages[key];
    value = fact.substr(cut + 1);
  }
  return found;
}

}  // namespace cli
