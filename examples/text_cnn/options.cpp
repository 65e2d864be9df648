#include "text_cnn/options.hpp"

#include "common/command_line.hpp"
#include "text_cnn/format_flags.hpp"

namespace text_cnn {

options parse_options(int argc, char** argv) {
  options chosen;
  chosen.epochs = 6;
  chosen.batch = 50;
  chosen.learning_rate = 0.001;

  CLI::App app{
      "Trains Kim's convolutional text classifier on Movie Review, or on your own labelled CSV or\n"
      "TSV file. The epoch is chosen on one tenth of the data and tested on another.",
      "text_cnn"};
  app.option_defaults()->group("Model");
  examples::add_positive(app, "--embedding", chosen.embedding, "The size of a word's embedding");
  examples::add_positive(app, "--maps", chosen.maps, "Filters of each width");
  examples::add_positive(app, "--max-words", chosen.max_words, "Words kept of each text");
  app.add_option("--adversarial", chosen.adversarial,
                 "The size of the adversarial step; 0 turns it off")
      ->check(examples::not_negative())
      ->capture_default_str();
  app.add_option("--classify", chosen.classify, "Texts to classify once training is complete")
      ->check(utf8_argument());
  add_format_flags(app, chosen.format);

  examples::parse_command_line(app, chosen, argc, argv);
  return chosen;
}

}  // namespace text_cnn
