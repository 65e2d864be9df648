// Each of these adds a subcommand, which runs while `app` parses and fails by an exception.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace cli {

void add_gpus_command(CLI::App& app);
void add_top_command(CLI::App& app);

/// `program`, with its arguments, is filled in before `app` parses the words that precede it.
void add_run_command(CLI::App& app, const std::vector<std::string>& program);

/// These set `status` to 1 where their answer is no.
void add_doctor_command(CLI::App& app, int& status);
void add_advise_command(CLI::App& app, int& status);

}  // namespace cli
