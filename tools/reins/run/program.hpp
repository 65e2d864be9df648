// Finds and starts the program for `reins run`.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

inline constexpr std::string_view run_command = "run";

class cannot_execute : public std::runtime_error {
 public:
  /// The exit statuses are those of a shell.
  [[nodiscard]] static cannot_execute refusal(const std::string& path, const std::string& cause) {
    return {126, "cannot execute " + path + ": ", cause};
  }
  [[nodiscard]] static cannot_execute missing(const std::string& name, const std::string& hint) {
    return {127, "the program " + name + " is not found", hint};
  }

  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] const char* cause() const { return what() + cause_at_; }

 private:
  cannot_execute(int status, const std::string& subject, const std::string& cause)
      : std::runtime_error(subject + cause), status_(status), cause_at_(subject.size()) {}

  int status_;
  std::size_t cause_at_;
};

/// The executable file that a shell would take for `name`.
[[nodiscard]] std::optional<std::string> executable_named(const std::string& name);

/// Like executable_named, but throws cannot_execute if there is none.
[[nodiscard]] std::string find_program(const std::string& name);

/// The file's name without its folder. On Windows, in lower case and without ".exe".
[[nodiscard]] std::string program_name(const std::string& path);

/// The words of a script's "#!" line, which pip embeds in an .exe on Windows. Empty for other
/// files.
[[nodiscard]] std::vector<std::string> interpreter_of(const std::string& path);

/// On Linux, replaces this process, so the program keeps its id, streams and signals. On Windows,
/// starts the program and exits with its status. No shell is used. `words` must be the last
/// arguments of this process. Throws cannot_execute.
[[noreturn]] void execute(const std::string& path, std::vector<std::string> words);

}  // namespace cli
