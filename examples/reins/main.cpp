// The command line of reins.

#include <cstdlib>
#include <exception>
#include <iostream>
#include <reins/core/config.hpp>
#include <reins/core/error.hpp>
#include <string>

#include "commands.hpp"
#include "input.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

constexpr int failed = 1;
constexpr int misused = 2;

int complain(const std::string& cause, int status) {
  std::cerr << (cause.rfind("reins: ", 0) == 0 ? "" : "reins: ") << printable(cause) << '\n';
  return status;
}

int run(int argc, char** argv) {
  CLI::App app{"Shows what a training program gets, and why a GPU will not work.", "reins"};
  app.set_version_flag("--version", "reins " + std::to_string(REINS_VERSION_MAJOR) + '.' +
                                        std::to_string(REINS_VERSION_MINOR) + '.' +
                                        std::to_string(REINS_VERSION_PATCH));
  app.require_subcommand(0, 1);
  int status = 0;
  add_doctor_command(app, status);
  add_advise_command(app, status);
  add_gpus_command(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : misused;
  } catch (const bad_input& error) {
    return complain(error.what(), misused);
  } catch (const reins::invalid_request& error) {
    return complain(error.what(), misused);
  } catch (const std::exception& error) {
    return complain(error.what(), failed);
  }
  if (!app.get_subcommands().empty()) return status;
  std::cerr << app.help();
  return misused;
}

}  // namespace
}  // namespace cli

int main(int argc, char** argv) {
  int status = cli::run(argc, argv);
  if (!std::cout.flush()) status = cli::complain("cannot write to standard output", cli::failed);
  // A thread may still hang in NVML, whose exit handlers could then wait for it.
  std::_Exit(status);
}
