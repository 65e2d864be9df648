// Each function adds a subcommand to `app`. It runs inside app.parse(), and throws if it fails.
#pragma once

#include <CLI/CLI.hpp>

namespace cli {

void add_gpus_command(CLI::App& app);
void add_run_command(CLI::App& app);
void add_top_command(CLI::App& app);

/// These set `status` to 1 if the machine is not healthy, or if no package fits.
void add_doctor_command(CLI::App& app, int& status);
void add_advise_command(CLI::App& app, int& status);

}  // namespace cli
