// Each of these adds a subcommand, which runs while `app` parses and fails by an exception.
#pragma once

#include <CLI/CLI.hpp>

namespace cli {

void add_gpus_command(CLI::App& app);

}  // namespace cli
