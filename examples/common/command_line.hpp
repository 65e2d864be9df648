// Parses the common flags together with a program's own.
#pragma once

#include <CLI/CLI.hpp>

#include "common/options.hpp"

namespace examples {

/// Accepts a finite number above zero.
[[nodiscard]] CLI::Validator positive();
/// Accepts a finite number from zero up.
[[nodiscard]] CLI::Validator not_negative();

/// Adds a flag for a number above zero. --help shows the present `value` as its default.
template <class Number>
void add_positive(CLI::App& app, const char* flag, Number& value, const char* help) {
  app.add_option(flag, value, help)->check(positive())->capture_default_str();
}

/// Parses 0.7, 70% or 8GiB. Throws CLI::ValidationError, which names `flag`.
[[nodiscard]] reins::memory_limit parse_memory_limit(const std::string& flag,
                                                     const std::string& text);

/// Parses the value of --gpus. Throws CLI::ValidationError.
[[nodiscard]] reins::visible_gpus parse_gpus(const std::string& text);

/// Adds the common flags to `app` and parses. Set the program's defaults in `options` first. Exits
/// with status 0 after --help, and with 2 after a mistake.
void parse_command_line(CLI::App& app, common_options& options, int argc, char** argv);

}  // namespace examples
