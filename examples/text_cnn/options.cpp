#include "text_cnn/options.hpp"

#include "common/command_line.hpp"

namespace text_cnn {
namespace {

void add_format_flags(CLI::App& app, file_format& format) {
  app.option_defaults()->group("Your own file (what you leave out is detected)");
  app.add_option("--text-column", format.text_column, "A heading, or a number from 1");
  app.add_option("--label-column", format.label_column, "A heading, or a number from 1");
  app.add_option("--header-line", format.header_line, "The header's line, or 0 for none")
      ->check(examples::not_negative());
  app.add_option("--encoding", format.encoding, "A name that iconv knows, such as KOI8-R");
  app.add_option_function<std::string>(
      "--separator",
      [&](const std::string& given) {
        const bool tab = given == "tab" || given == "\\t";
        if (!tab && given.size() != 1) {
          throw CLI::ValidationError{"--separator", "'" + given + "' is not one character or tab"};
        }
        format.separator = tab ? '\t' : given.front();
      },
      "One character, or tab");
}

}  // namespace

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
  const auto add_size = [&](const char* flag, auto& value, const char* help) {
    app.add_option(flag, value, help)->check(examples::positive())->capture_default_str();
  };
  add_size("--embedding", chosen.embedding, "Numbers a word");
  add_size("--maps", chosen.maps, "Filters of each width");
  add_size("--max-words", chosen.max_words, "Words kept of each text");
  app.add_option("--adversarial", chosen.adversarial,
                 "Also learn from texts moved this far; 0 is off")
      ->check(examples::not_negative())
      ->capture_default_str();
  app.add_option("--classify", chosen.classify, "Texts to classify once training is complete");
  add_format_flags(app, chosen.format);

  examples::parse_command_line(app, chosen, argc, argv);
  return chosen;
}

}  // namespace text_cnn
