// The flags that commands share.
#pragma once

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <string>

namespace cli {

/// Adds an option that refuses an empty value, which an unset variable in a script would give.
inline CLI::Option* add_name(CLI::App& command, const std::string& flag, const std::string& kind,
                             std::optional<std::string>& name, const std::string& help) {
  const auto check = [](const std::string& text) -> std::string {
    return text.empty() ? "the name is empty" : "";
  };
  return command.add_option(flag, name, help)->type_name(kind)->check(CLI::Validator{check, ""});
}

inline CLI::Option* add_from(CLI::App& command, std::optional<std::string>& file) {
  return add_name(command, "--from", "FILE", file,
                  "Read a snapshot, not this machine; - is standard input");
}

inline CLI::Option* add_seconds(CLI::App& command, const std::string& flag, double& seconds,
                                const std::string& help) {
  const auto check = [](const std::string& text) -> std::string {
    char* end = nullptr;
    const double given = std::strtod(text.c_str(), &end);
    if (*end == '\0' && given > 0 && given <= 86400) return {};
    return "'" + text + "' is not a number of seconds above zero and up to 86400";
  };
  return command.add_option(flag, seconds, help)
      ->type_name("SECONDS")
      ->check(CLI::Validator{check, ""})
      ->capture_default_str();
}

inline CLI::Option* add_timeout(CLI::App& command, double& seconds, const std::string& help) {
  return add_seconds(command, "--timeout", seconds, help);
}

inline std::chrono::milliseconds as_deadline(double seconds) {
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>{seconds});
}

}  // namespace cli
