// The command line of reins.

#include <algorithm>
#include <cstddef>
#include <exception>
#include <iostream>
#include <reins/core/config.hpp>
#include <reins/core/error.hpp>
#include <reins/detail/core/text.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "commands.hpp"
#include "common/input.hpp"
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

/// The library has escaped what it quotes, so the line breaks are its own.
int complain_in_lines(std::string_view cause, int status) {
  std::string text = "reins: ";
  for (const std::string_view line : reins::detail::split(without_name(cause), "\n")) {
    text += printable(line) + '\n';
  }
  std::cerr << text;
  return status;
}

const CLI::App& command_named(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == word) return *command;
    names.push_back(command->get_name());
  }
  if (app.get_option_no_throw("--" + word) != nullptr) {
    throw bad_input(excerpt(word) + " is not a command: write --" + word);
  }
  throw bad_input(not_one_of(word, "a command", names));
}

/// Other tools' flags for --threads. By its letters, --cpus would be taken for --gpus.
bool means_threads(const std::string& flag) {
  const std::string name = flag.substr(0, flag.find_first_of("0123456789"));
  const auto names = {"--cpu", "--cpus", "--ncpus", "--cpus-per-task", "--cores", "--jobs", "-j"};
  return std::find(names.begin(), names.end(), name) != names.end();
}

const CLI::Option& flag_named(const CLI::App& command, const std::string& flag) {
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    if (!option->nonpositional()) continue;
    if (option->check_name(flag)) return *option;
    names.push_back(option->get_name());
  }
  if (command.get_name() == run_command && means_threads(flag)) {
    throw bad_input(excerpt(flag) + " is not a flag of reins run: write --threads");
  }
  if (command.get_parent() != nullptr) {
    throw bad_input(not_one_of(flag, "a flag of reins " + command.get_name(), names));
  }
  for (const CLI::App* inner : command.get_subcommands({})) {
    if (inner->get_option_no_throw(flag) == nullptr) continue;
    throw bad_input(flag, "it comes after a command, such as " + inner->get_name());
  }
  throw bad_input(not_one_of(flag, "a flag of reins", names));
}

/// Throws bad_input, with the nearest spelling, for an unknown command or flag. Removes and returns
/// the program that `run` is to start, so that none of its arguments is read as a flag.
std::vector<std::string> check_words(const CLI::App& app, std::vector<std::string>& words) {
  const CLI::App* command = &app;
  std::set<const CLI::Option*> given;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (word->size() > 1 && word->front() == '-' && *word != "--") {
      const std::size_t sign = word->find('=');
      const CLI::Option& flag = flag_named(*command, word->substr(0, sign));
      if (flag.get_items_expected_min() == 0) continue;
      if (!given.insert(&flag).second && command->get_name() == run_command) {
        throw bad_input(flag.get_name(), "it is given twice");
      }
      const bool apart = sign == std::string::npos;
      if (apart) ++word;
      // CLI11 would take the next word for the value after "--flag=", and "--" too.
      if (apart ? word == words.end() || *word == "--" : sign + 1 == word->size()) {
        throw bad_input(flag.get_name(), "its value is missing");
      }
    } else if (command == &app) {
      command = &command_named(app, *word);
    } else if (command->get_name() == run_command) {
      if (!word->empty() && word->find_first_not_of("0123456789,") == std::string::npos) {
        throw bad_input(excerpt(*word) +
                        " belongs to no flag: write counts and lists as in --threads 2 --gpus 0,1");
      }
      std::vector<std::string> program{*word == "--" ? word + 1 : word, words.end()};
      words.erase(word, words.end());
      return program;
    } else if (*word == "--") {
      break;
    }
  }
  return {};
}

int run_words(std::vector<std::string> words) {
  CLI::App app{"Limits a training program, shows what it gets, and says why a GPU will not work.",
               "reins"};
  app.set_version_flag("--version", "reins " + std::to_string(REINS_VERSION_MAJOR) + '.' +
                                        std::to_string(REINS_VERSION_MINOR) + '.' +
                                        std::to_string(REINS_VERSION_PATCH));
  app.require_subcommand(0, 1);
  int status = 0;
  add_doctor_command(app, status);
  add_advise_command(app, status);
  add_gpus_command(app);
  std::vector<std::string> program;
  add_run_command(app, program);
  add_top_command(app);
  try {
    program = check_words(app, words);
    app.parse(std::vector<std::string>{words.rbegin(), words.rend()});
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error) : complain(error.what(), misused);
  } catch (const cannot_execute& error) {
    return complain(error.what(), error.status());
  } catch (const bad_input& error) {
    return complain(error.what(), misused);
  } catch (const reins::invalid_request& error) {
    return complain_in_lines(error.what(), misused);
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
  int status = cli::run_words(cli::start_up(argc, argv));
  if (!std::cout.flush()) status = cli::complain("cannot write to standard output", cli::failed);
  // A thread may still hang in NVML, whose exit handlers could then wait for it.
  cli::end_with(status);
}
