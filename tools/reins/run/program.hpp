// Finds the program that `reins run` is to start, and hands over to it.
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
  /// These have the exit statuses that shells give.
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

/// The same, or throws cannot_execute.
[[nodiscard]] std::string find_program(const std::string& name);

/// Without its folder. On Windows it is in lower case, and without ".exe".
[[nodiscard]] std::string program_name(const std::string& path);

/// Whether `command` is that of a launcher such as torchrun.
[[nodiscard]] bool starts_ranks(const std::vector<std::string>& command);

/// The words after a script's "#!", which on Windows pip puts inside an .exe. Empty for any other
/// file.
[[nodiscard]] std::vector<std::string> interpreter_of(const std::string& path);

/// On Linux it replaces this process, which so keeps its id, streams and signals. On Windows it
/// starts the program, and ends with its status. No file is handed to a shell. `words` are the last
/// of this process's own. Throws cannot_execute.
[[noreturn]] void execute(const std::string& path, std::vector<std::string> words);

}  // namespace cli
