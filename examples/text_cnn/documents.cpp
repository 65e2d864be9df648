#include "text_cnn/documents.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "common/dataset.hpp"
#include "text_cnn/encoding.hpp"
#include "text_cnn/unicode.hpp"

namespace text_cnn {
namespace {

namespace fs = std::filesystem;

/// Calls `read`, and adds the file's name to any error about its contents.
template <class Read>
auto naming_file(const fs::path& file, Read read) try {
  return read();
} catch (const std::system_error&) {
  throw;  // These name the file already.
} catch (const std::runtime_error& error) {
  throw std::runtime_error{file.string() + ": " + error.what()};
}

std::string text_of(const fs::path& file, const file_format& format) {
  return read_text(file, format.encoding.empty() ? "UTF-8" : format.encoding, format.max_bytes);
}

/// Movie Review is published in Windows-1252, and many copies of it have been converted to UTF-8.
std::string movie_review_text(const fs::path& file, const file_format& format,
                              collection& read) try {
  return text_of(file, format);
} catch (const encoding_error&) {
  if (!format.encoding.empty()) throw;
  read.notes.push_back(file.filename().string() + " is read as Windows-1252, as it was published");
  return read_text(file, "WINDOWS-1252", format.max_bytes);
}

collection read_movie_review(const fs::path& folder, const file_format& format) {
  collection read{{}, {"reading Movie Review from " + folder.string()}};
  for (const std::string label : {"neg", "pos"}) {
    const fs::path file = folder / ("rt-polarity." + label);
    if (!fs::exists(file)) {
      throw std::runtime_error{folder.string() + " has no " + file.filename().string() +
                               ". --data takes Movie Review's folder, or a CSV or TSV file."};
    }
    const std::string text =
        naming_file(file, [&] { return movie_review_text(file, format, read); });
    if (trim(text).empty()) throw std::runtime_error{file.string() + ": it is empty."};
    for (const std::string_view line : split_lines(text)) {
      document sentence{label, split_words(line)};
      if (!sentence.words.empty()) read.documents.push_back(std::move(sentence));
    }
  }
  return read;
}

/// Such as "lines 7 to 22".
std::string lines_of(const row& each) {
  return "lines " + std::to_string(each.line) + " to " + std::to_string(each.last_line);
}

void require_fit(const table& source, const row& candidate) {
  if (source.fits(candidate)) return;
  std::string line = "line " + std::to_string(candidate.line);
  if (candidate.open_quote) {
    throw std::runtime_error{line + " opens a quote that is not closed. Is the file cut off?"};
  }
  if (candidate.last_line > candidate.line) {
    line = "a quoted field spans " + lines_of(candidate) + ", and its row";
  }
  throw std::runtime_error{line + " does not have the " + std::to_string(source.width) +
                           " cells of the other rows. Complete or remove it, and quote any text "
                           "that holds the separator."};
}

/// Adds a note that lists the first few items, if there are any.
void note(collection& read, std::string text, const std::vector<std::string>& items) {
  if (items.empty()) return;
  const std::size_t listed = std::min<std::size_t>(items.size(), 5);
  for (std::size_t i = 0; i < listed; ++i) text += (i == 0 ? "" : ", ") + items[i];
  if (items.size() > listed) text += " and " + std::to_string(items.size() - listed) + " more";
  read.notes.push_back(std::move(text));
}

/// Gives Pos, pos and "pos." one key, and 1 and 1.0 another.
std::string class_key(const std::string& label) {
  std::string key = fold(label);
  const std::size_t last = key.find_last_not_of('0');
  if (last != std::string::npos && last > 0 && key[last] == '.') key.resize(last);
  return key;
}

/// Gives each class its commonest spelling, and points out labels that may be mistakes.
void tidy_labels(collection& read) {
  std::map<std::string, std::size_t> uses;
  for (const document& each : read.documents) ++uses[each.label];
  std::map<std::string, std::vector<std::string>> classes;
  for (const auto& [label, count] : uses) classes[class_key(label)].push_back(label);

  std::map<std::string, std::string> spelling;
  std::vector<std::string> lone;
  for (const auto& [key, labels] : classes) {
    const std::string& usual = *std::ranges::max_element(
        labels, {}, [&](const std::string& label) { return uses[label]; });
    for (const std::string& label : labels) {
      spelling[label] = usual;
      if (label != usual) read.notes.push_back("the label " + label + (" is read as " + usual));
    }
    if (labels.size() == 1 && uses[usual] == 1) lone.push_back(usual);
  }
  note(read, "warning: labels with only one example: ", lone);
  for (document& each : read.documents) each.label = spelling[each.label];
}

std::string describe(const table& source, const layout& columns) {
  return "separator " +
         (source.separator == '\t' ? "tab" : std::string{'\'', source.separator, '\''}) +
         (columns.header != nullptr ? ", header on line " + std::to_string(columns.header->line)
                                    : ", no header") +
         ", text in column " + columns.describe(columns.text) + ", label in column " +
         columns.describe(columns.label);
}

/// Whether a cell has a line with a separator and a label in it, as a whole row would.
bool holds_a_row(const std::string& cell, char separator, const std::set<std::string>& labels) {
  for (const std::string_view line : split_lines(cell)) {
    if (line.find(separator) == std::string_view::npos) continue;
    std::istringstream parts{std::string{line}};
    for (std::string part; std::getline(parts, part, separator);) {
      if (labels.contains(std::string{trim(part)})) return true;
    }
  }
  return false;
}

/// Two stray quotation marks turn the rows between them into one valid field, so every field with
/// line breaks is reported. Those that seem to hold rows get a warning.
void note_quoted_line_breaks(collection& read, const table& source) {
  std::set<std::string> labels;
  for (const document& each : read.documents) labels.insert(each.label);
  std::vector<std::string> suspect;
  std::vector<std::string> others;
  for (const row& each : source.rows) {
    if (each.last_line == each.line) continue;
    const bool hides_rows = std::ranges::any_of(each.cells, [&](const std::string& cell) {
      return holds_a_row(cell, source.separator, labels);
    });
    (hides_rows ? suspect : others).push_back("a quoted field spans " + lines_of(each));
  }
  note(read, "warning: stray quotation marks may have joined rows into one text: ", suspect);
  note(read, "texts with line breaks: ", others);
}

collection read_table(const fs::path& file, const file_format& format) {
  const table source = parse_table(text_of(file, format), format.separator);
  const layout columns = find_layout(source, format);
  collection read{{}, {describe(source, columns)}};

  std::vector<std::string> titles;
  for (const row& each : std::span{source.rows}.first(columns.first_row)) {
    if (&each != columns.header) titles.push_back(std::to_string(each.line));
  }
  std::vector<std::string> incomplete;
  for (const row& each : std::span{source.rows}.subspan(columns.first_row)) {
    if (columns.header != nullptr && each.cells == columns.header->cells) continue;
    require_fit(source, each);
    document parsed{each.cells[columns.label], split_words(each.cells[columns.text])};
    if (parsed.label.empty() || parsed.words.empty()) {
      incomplete.push_back(std::to_string(each.line));
    } else {
      read.documents.push_back(std::move(parsed));
    }
  }
  note(read, "lines skipped as titles: ", titles);
  note(read, "lines skipped for want of a text or a label: ", incomplete);
  if (read.documents.empty()) throw std::runtime_error{"no row has both a text and a label."};
  note_quoted_line_breaks(read, source);
  tidy_labels(read);
  return read;
}

}  // namespace

collection load_documents(const fs::path& data, const file_format& format,
                          const std::string& mirror) {
  if (data.empty()) {
    const examples::dataset movie_review{
        "movie-review",
        "https://www.cs.cornell.edu/people/pabo/movie-review-data",
        "rt-polaritydata.tar.gz",
        487770,
        "a05befe52aafda71d458d188a1c54506a998b1308613ba76bbda2e5029409ce9",
        {"rt-polaritydata/rt-polarity.pos", "rt-polaritydata/rt-polarity.neg"}};
    return read_movie_review(find_or_download(movie_review, examples::default_data_roots(), mirror),
                             format);
  }
  if (fs::is_directory(data)) return read_movie_review(data, format);
  if (data.stem() == "rt-polarity") {
    throw std::runtime_error{data.string() + " is half of Movie Review. Give --data its folder."};
  }
  return naming_file(data, [&] { return read_table(data, format); });
}

}  // namespace text_cnn
