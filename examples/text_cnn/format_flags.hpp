// The flags that describe a user's CSV or TSV file.
#pragma once

#include <CLI/CLI.hpp>
#include <stdexcept>
#include <string>

#include "common/command_line.hpp"
#include "text_cnn/columns.hpp"
#include "text_cnn/unicode.hpp"

namespace text_cnn {

/// Text on the command line must be UTF-8, whatever the encoding of the data.
[[nodiscard]] inline CLI::Validator utf8_argument() {
  return {[](const std::string& text) -> std::string {
            try {
              static_cast<void>(fold(text));
              return {};
            } catch (const std::runtime_error&) {
              return "the text is not UTF-8. --encoding applies to files only";
            }
          },
          ""};
}

inline void add_format_flags(CLI::App& app, file_format& format) {
  app.option_defaults()->group("Your own file");
  app.add_option("--encoding", format.encoding, "A name that iconv knows, such as WINDOWS-1251")
      ->type_name("NAME")
      ->default_str("UTF-8");
  app.add_option("--max-file-size", format.max_bytes, "Refuse a larger file")
      ->transform(CLI::AsSizeValue{/*kb_is_1000=*/true}.description(""))
      ->check(examples::positive().description(""))
      ->type_name("SIZE")
      ->default_str(reins::size_text(format.max_bytes));
  app.add_option("--text-column", format.text_column,
                 "A heading, or a number from 1 (default: detected)")
      ->check(utf8_argument());
  app.add_option("--label-column", format.label_column,
                 "A heading, or a number from 1 (default: detected)")
      ->check(utf8_argument());
  app.add_option("--header-line", format.header_line,
                 "The header's line, or 0 for none (default: detected)")
      ->check(examples::not_negative());
  app.add_option_function<std::string>(
      "--separator",
      [&](const std::string& given) {
        const bool tab = given == "tab" || given == "\\t";
        if (!tab && given.size() != 1) {
          throw CLI::ValidationError{"--separator", "'" + given + "' is not one character or tab"};
        }
        format.separator = tab ? '\t' : given.front();
      },
      "One character, or tab (default: detected)");
}

}  // namespace text_cnn
