// This process's executable, and executing it again.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../../core/text.hpp"
#include "../environment.hpp"
#include "../file.hpp"
#include "proc_stat.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Whether the process was started set-user-ID or with capabilities. The loader then removes part
/// of its environment.
inline bool is_privileged() { return ::getauxval(AT_SECURE) != 0; }

/// Whether this process was forked and has not called exec since.
inline bool is_forked_copy() {
  constexpr int forked_without_exec = 0x40;  // PF_FORKNOEXEC
  constexpr std::size_t flags = 6;
  return (parse_integer(process_field("self", flags)).value_or(0) & forked_without_exec) != 0;
}

/// A path to the running executable. /proc/self/exe is the last resort, for a file that was
/// replaced or deleted, because executing it renames the process to "exe" in `top`.
inline std::string own_executable() {
  constexpr const char* link = "/proc/self/exe";
  char target[PATH_MAX] = {};
  struct stat running{};
  if (::readlink(link, target, sizeof target - 1) < 0 || ::stat(link, &running) != 0) return link;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval returns pointers as integers
  const char* const started_as = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  for (const char* path : {started_as, static_cast<const char*>(target)}) {
    struct stat file{};
    if (path != nullptr && ::stat(path, &file) == 0 && file.st_dev == running.st_dev &&
        file.st_ino == running.st_ino) {
      return path;
    }
  }
  return link;
}

/// The arguments to execute again. Under `ld.so program` the executable is the loader, and `argv`
/// lacks the loader's arguments, so they are read from /proc.
inline std::vector<std::string> command_line(const char* const* argv) {
  std::vector<std::string> words;
  if (::getauxval(AT_BASE) == 0) {
    const std::string line = read_file("/proc/self/cmdline").text;
    for (std::size_t at = 0; at < line.size(); at += words.back().size() + 1) {
      words.emplace_back(line.c_str() + at);
    }
    if (!words.empty()) return words;
  }
  for (; *argv != nullptr; ++argv) words.emplace_back(*argv);
  return words;
}

/// Replaces the process with a new run of itself. Returns only on failure, with the reason.
inline std::string execute_again(const char* const* argv, const environment& variables) {
  const auto pointers = [](std::vector<std::string>& texts) {
    std::vector<char*> list;
    list.reserve(texts.size() + 1);
    for (std::string& text : texts) list.push_back(text.data());
    list.push_back(nullptr);
    return list;
  };
  std::vector<std::string> words = command_line(argv);
  std::vector<std::string> entries;
  for (const std::string_view entry : variables.entries()) entries.emplace_back(entry);
  const std::vector<char*> word_list = pointers(words);
  const std::vector<char*> entry_list = pointers(entries);
  const std::string path = own_executable();
  ::execve(path.c_str(), word_list.data(), entry_list.data());
  const int error = errno;
  return path + ": " + errno_text(error);
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
