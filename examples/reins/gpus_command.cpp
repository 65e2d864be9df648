// `reins gpus`: the devices, and which of them the mask shows.

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include "commands.hpp"
#include "gpu_survey.hpp"
#include "snapshot.hpp"

namespace cli {
namespace {

struct gpus_options {
  bool json = false;
  std::optional<std::string> from;
  bool no_probe = false;
  double timeout = 30;
};

std::string check_seconds(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end == '\0' && seconds > 0 && seconds <= 86400) return {};
  return "'" + text + "' is not a number of seconds above zero and up to 86400";
}

std::string check_file_name(const std::string& text) {
  return text.empty() ? "the name is empty: give a file, or - for standard input" : "";
}

void run_gpus(const gpus_options& options) {
  const auto timeout =
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>{options.timeout});
  const gpu_survey survey = options.from ? survey_snapshot(read_snapshot(*options.from))
                                         : survey_machine(!options.no_probe, timeout);
  std::cout << (options.json ? as_json(survey) : as_text(survey));
}

}  // namespace

void add_gpus_command(CLI::App& app) {
  const auto options = std::make_shared<gpus_options>();
  CLI::App& gpus = *app.add_subcommand("gpus", "List the GPUs, and which of them CUDA shows");
  gpus.add_flag("--json", options->json, "Print JSON");
  auto* no_probe = gpus.add_flag("--no-probe", options->no_probe,
                                 "Never start CUDA in a child to learn its order of the GPUs");
  auto* timeout =
      gpus.add_option("--timeout", options->timeout, "How long to wait for NVML, and for CUDA")
          ->type_name("SECONDS")
          ->check(CLI::Validator{check_seconds, ""})
          ->capture_default_str();
  gpus.add_option("--from", options->from, "Read a snapshot, not this machine; - is standard input")
      ->type_name("FILE")
      ->check(CLI::Validator{check_file_name, ""})
      ->excludes(no_probe, timeout);
  gpus.callback([options] { run_gpus(*options); });
}

}  // namespace cli
