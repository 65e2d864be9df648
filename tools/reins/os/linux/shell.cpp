#include "os/shell.hpp"

#include "common/terminal.hpp"

namespace cli {
namespace {

/// `word`, quoted if a POSIX shell would otherwise change it.
std::string shell_word(const std::string& word) {
  constexpr const char* plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=+,";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return quoted + "'";
}

}  // namespace

std::string printable_command(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) {
    if (!command.empty()) command += ' ';
    if (printable(word) == word) {
      command += shell_word(word);
      continue;
    }
    std::string escaped;
    for (const char c : word) escaped.append(c == '\\' || c == '\'' ? 1 : 0, '\\').push_back(c);
    command += "$'" + printable(escaped) + '\'';
  }
  return command;
}

std::string as_shell_lines(const settings_change& change) {
  std::string text;
  for (const auto& [name, value] : change.set) {
    text += "export " + name + '=' + shell_word(value) + '\n';
  }
  for (const std::string& name : change.unset) text += "unset " + name + '\n';
  // In a subshell, $$ is the outer shell. A child's $PPID is the subshell itself.
  if (change.cpus) {
    text += "sh -c 'taskset -cp " + change.cpus->text() + " \"$PPID\" >/dev/null' && :\n";
  }
  return text;
}

}  // namespace cli
