// The command line of reins.

#include <algorithm>
#include <exception>
#include <iostream>
#include <reins/core/config.hpp>
#include <reins/core/error.hpp>
#include <reins/detail/core/text.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "commands.hpp"
#include "common/errors.hpp"
#include "common/spelling.hpp"
#include "common/terminal.hpp"
#include "os/host.hpp"
#include "run/program.hpp"

namespace cli {
namespace {

constexpr int failed = 1;
constexpr int misused = 2;

int complain(std::string_view cause, int status) {
  std::cerr << "reins: " + printable(without_name(cause)) + '\n';
  return status;
}

/// Keeps the line breaks of a message from the library, which has already escaped the user's text.
int complain_in_lines(std::string_view cause, int status) {
  std::string text = "reins: ";
  for (const std::string_view line : reins::detail::split(without_name(cause), "\n")) {
    text += printable(line) + '\n';
  }
  std::cerr << text;
  return status;
}

/// Other tools' flags for --threads. The nearest spelling to --cpus would be --gpus.
bool means_threads(const std::string& flag) {
  const std::string name = flag.substr(0, flag.find_first_of("0123456789"));
  const auto names = {"--cpu", "--cpus", "--ncpus", "--cpus-per-task", "--cores", "--jobs", "-j"};
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// The subcommands and flags that `command` accepts.
std::vector<std::string> names_in(const CLI::App& command) {
  std::vector<std::string> names;
  for (const CLI::App* each : command.get_subcommands({})) names.push_back(each->get_name());
  for (const CLI::Option* each : command.get_options()) {
    if (each->nonpositional()) names.push_back(each->get_name());
  }
  return names;
}

/// Throws bad_input, with the nearest spelling, if CLI11 left over an unknown flag or command.
void refuse_unknown_words(const CLI::App& app) {
  const auto is_flag = [](const std::string& word) { return word[0] == '-' && word != "--"; };
  const CLI::App* const command =
      app.get_subcommands().empty() ? nullptr : app.get_subcommands()[0];
  if (command != nullptr && command->remaining_size() > 0 && is_flag(command->remaining()[0])) {
    const std::string word = command->remaining()[0];
    const std::string flag = word.substr(0, word.find('='));
    if (command->get_name() == run_command && means_threads(flag)) {
      throw bad_input(excerpt(flag) + " is not a flag of reins run: write --threads");
    }
    throw bad_input(not_one_of(flag, "a flag of reins " + command->get_name(), names_in(*command)));
  }
  if (app.remaining().empty()) return;
  const std::string word = app.remaining()[0];
  if (command == nullptr) throw bad_input(not_one_of(word, "a command", names_in(app)));
  if (is_flag(word)) {
    throw bad_input(word,
                    "a flag comes after the command " + command->get_name() + ", and before --");
  }
  if (command->get_name() != run_command) throw bad_input(excerpt(word) + " belongs to no flag");
}

/// Parses the words, which runs the subcommand, and returns the exit status.
int parse_and_run(const std::vector<std::string>& words) {
  CLI::App app{"Limits a training program, shows what it gets, and says why a GPU will not work.",
               "reins"};
  app.set_version_flag("--version", "reins " + std::to_string(REINS_VERSION_MAJOR) + '.' +
                                        std::to_string(REINS_VERSION_MINOR) + '.' +
                                        std::to_string(REINS_VERSION_PATCH));
  app.require_subcommand(0, 1);
  app.allow_windows_style_options(false);  // A word that starts with a slash is a path.
  int status = 0;
  add_doctor_command(app, status);
  add_advise_command(app, status);
  add_gpus_command(app);
  add_run_command(app);
  add_top_command(app);
  // CLI11 hands the words after a subcommand's "--" back to the parent, which must keep them for
  // `run`. This comes last, or the subcommands would inherit it.
  app.prefix_command();
  app.parse_complete_callback([&app] { refuse_unknown_words(app); });
  try {
    app.parse(std::vector<std::string>{words.rbegin(), words.rend()});
  } catch (const CLI::ParseError& error) {
    refuse_unknown_words(app);  // A mistyped flag is the likely cause of any other error.
    return error.get_exit_code() == 0 ? app.exit(error) : complain(error.what(), misused);
  }
  if (!app.get_subcommands().empty()) return status;
  std::cerr << app.help();
  return misused;
}

int run_and_report_errors(const std::vector<std::string>& words) try {
  return parse_and_run(words);
} catch (const cannot_execute& error) {
  return complain(error.what(), error.status());
} catch (const bad_input& error) {
  return complain(error.what(), misused);
} catch (const reins::invalid_request& error) {
  return complain_in_lines(error.what(), misused);
} catch (const std::exception& error) {
  return complain(error.what(), failed);
}

}  // namespace
}  // namespace cli

int main(int argc, char** argv) {
  int status = cli::run_and_report_errors(cli::start_up(argc, argv));
  if (!std::cout.flush()) status = cli::complain("cannot write to standard output", cli::failed);
  // Skip the exit handlers: NVML's could wait for a thread that still hangs inside NVML.
  cli::exit_now(status);
}
