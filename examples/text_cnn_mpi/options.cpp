#include "text_cnn_mpi/options.hpp"

#include <cstdlib>

#include "common/command_line.hpp"
#include "text_cnn/format_flags.hpp"

namespace text_cnn_mpi {

options parse_options(int argc, char** argv) {
  options chosen;
  CLI::App app{
      "Trains the text classifier on several ranks, which each take a part of every batch.\n"
      "Start it with mpirun.",
      "text_cnn_mpi"};

  app.option_defaults()->group("Each rank");
  app.add_option_function<int>(
         "--threads", [&](int count) { chosen.threads = reins::cpu_threads{count}; },
         "The most threads to compute on (default: its part of the CPUs)")
      ->check(examples::positive());
  app.add_option_function<std::string>(
         "--gpus", [&](const std::string& text) { chosen.gpus = examples::parse_gpus(text); },
         "The GPUs that a node's ranks take theirs from, such as 2,3, auto or none")
      ->type_name("LIST");
  app.add_flag_callback(
      "--all-visible", [&] { chosen.rank_policy = reins::per_rank::all_visible(); },
      "Keep the other ranks' GPUs visible");
  app.add_flag("--report", chosen.report, "Print the full report");

  app.option_defaults()->group("Data");
  app.add_option("--data", chosen.data, "A labelled CSV or TSV file, or Movie Review's folder")
      ->type_name("PATH");
  app.add_option("--mirror", chosen.mirror, "Download from here instead of from the publisher")
      ->type_name("URL")
      ->envname("REINS_DATA_MIRROR");
  text_cnn::add_format_flags(app, chosen.format);

  app.option_defaults()->group("Training");
  app.add_option("--seed", chosen.seed, "Fixes every random choice")->capture_default_str();
  examples::add_positive(app, "--epochs", chosen.epochs, "Passes over the data");
  examples::add_positive(app, "--batch", chosen.batch, "Examples per step, over all ranks");
  examples::add_positive(app, "--learning-rate", chosen.learning_rate, "Adam's learning rate");
  examples::add_positive(app, "--embedding", chosen.embedding, "The size of a word's embedding");
  examples::add_positive(app, "--maps", chosen.maps, "Filters of each width");
  examples::add_positive(app, "--print-every", chosen.print_every,
                         "Steps between lines of the mean loss");
  app.add_option("--stop-after", chosen.stop_after, "Stop after N steps")
      ->check(examples::positive());

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    const bool prints = reins::find_local_rank().value_or(reins::local_rank{}).index == 0;
    // Only the rank that prints may fail. Another rank's failure could make the launcher kill it
    // before it has printed.
    std::exit(prints && app.exit(error) != 0 ? 2 : 0);
  }
  return chosen;
}

}  // namespace text_cnn_mpi
