// Each of these adds a subcommand, which runs while `app` parses and fails by an exception.
#pragma once

#include <CLI/CLI.hpp>

namespace cli {

void add_gpus_command(CLI::App& app);

/// These set `status` to 1 where their answer is no.
void add_doctor_command(CLI::App& app, int& status);
void add_advise_command(CLI::App& app, int& status);

}  // namespace cli
