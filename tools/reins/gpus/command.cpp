// `reins gpus`: the devices, and which of them the mask shows.

#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include "commands.hpp"
#include "common/flags.hpp"
#include "common/snapshot/snapshot.hpp"
#include "gpus/survey.hpp"

namespace cli {
namespace {

struct gpus_options {
  bool json = false;
  std::optional<std::string> from;
  bool no_probe = false;
  double timeout = 30;
};

void run_gpus(const gpus_options& options) {
  const gpu_survey survey = options.from
                                ? survey_snapshot(read_snapshot(*options.from, keys::of_gpus))
                                : survey_machine(!options.no_probe, as_deadline(options.timeout));
  std::cout << (options.json ? as_json(survey) : as_text(survey));
}

}  // namespace

void add_gpus_command(CLI::App& app) {
  const auto options = std::make_shared<gpus_options>();
  CLI::App& gpus = *app.add_subcommand("gpus", "List the GPUs, and which of them CUDA shows");
  gpus.add_flag("--json", options->json, "Print JSON");
  auto* no_probe = gpus.add_flag("--no-probe", options->no_probe,
                                 "Never start CUDA to learn its order of the GPUs");
  auto* timeout = add_timeout(gpus, options->timeout, "How long to wait for NVML, and for CUDA");
  add_from(gpus, options->from)->excludes(no_probe, timeout);
  gpus.callback([options] { run_gpus(*options); });
}

}  // namespace cli
