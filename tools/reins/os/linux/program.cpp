#include "run/program.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <reins/detail/os/binary_file.hpp>
#include <reins/detail/os/environment.hpp>

#include "common/errors.hpp"

namespace cli {
namespace {

bool is_path(const std::string& name) { return name.find('/') != std::string::npos; }

bool is_file(const std::string& path) {
  struct stat facts{};
  return ::stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode);
}

std::vector<std::string> candidates(const std::string& name) {
  if (is_path(name)) return {name};
  const std::string folders = reins::detail::get_variable("PATH").value_or("/bin:/usr/bin") + ':';
  std::vector<std::string> paths;
  for (std::size_t start = 0, end = 0; start < folders.size(); start = end + 1) {
    end = folders.find(':', start);
    // An empty entry is the working folder.
    paths.push_back((end == start ? "." : folders.substr(start, end - start)) + '/' + name);
  }
  return paths;
}

std::string hint_for_missing(const std::string& name) {
  if (name.empty()) return ": its name is empty";
  if (name.find_first_of(" |;&<>") != std::string::npos) {
    return ": no shell reads it, so give each word apart, or write sh -c '...'";
  }
  if (name.find('=') != std::string::npos) return ": set variables before reins run, or after env";
  if (is_path(name)) return "";
  return is_file(name) ? " on PATH: write ./" + name : " on PATH";
}

std::string why_not_executed(const std::string& path, int error) {
  if (error == ENOEXEC) {
    return "it is no program for this machine, and has no #! line: add one, or put its "
           "interpreter, such as sh or python, before it";
  }
  if (error != ENOENT) return std::strerror(error);
  const std::vector<std::string> interpreter = interpreter_of(path);
  if (interpreter.empty()) return "its loader is missing";
  if (interpreter[0].back() == '\r') return "its #! line has a Windows line ending";
  return "its interpreter " + interpreter[0] + " is missing";
}

}  // namespace

std::optional<std::string> executable_named(const std::string& name) {
  for (const std::string& path : candidates(name)) {
    if (is_file(path) && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::string find_program(const std::string& name) {
  if (std::optional<std::string> path = executable_named(name)) return *path;
  for (const std::string& path : candidates(name)) {
    if (is_file(path))
      throw cannot_execute::refusal(path, "no permission: chmod +x it, or name its interpreter");
  }
  if (is_path(name)) {
    if (::access(name.c_str(), F_OK) == 0) throw cannot_execute::refusal(name, "it is not a file");
    if (errno != ENOENT && errno != ENOTDIR)
      throw cannot_execute::refusal(name, std::strerror(errno));
  }
  throw cannot_execute::missing(is_path(name) ? name : excerpt(name), hint_for_missing(name));
}

std::string program_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> interpreter_of(const std::string& path) {
  constexpr std::size_t longest = 255;  // The kernel reads no more.
  const std::string start = reins::detail::binary_file{path}.read(0, longest);
  if (!reins::detail::starts_with(start, "#!")) return {};
  const std::string line = start.substr(2, std::strcspn(start.c_str(), "\n") - 2);
  const auto words = reins::detail::split(line, " \t");
  return {words.begin(), words.end()};
}

void execute(const std::string& path, std::vector<std::string> words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  ::execv(path.c_str(), pointers.data());
  throw cannot_execute::refusal(path, why_not_executed(path, errno));
}

}  // namespace cli
