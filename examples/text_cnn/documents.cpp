#include "text_cnn/documents.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <stdexcept>

#include "common/dataset.hpp"
#include "common/files.hpp"
#include "text_cnn/unicode.hpp"

namespace text_cnn {
namespace {

namespace fs = std::filesystem;

/// Reads `file` and calls `parse` on its bytes, adding the file's name to any complaint.
template <class Parse>
auto parse_file(const fs::path& file, Parse parse) {
  const std::string bytes = examples::read_file(file);
  try {
    return parse(bytes);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{file.string() + ": " + error.what()};
  }
}

collection read_movie_review(const fs::path& folder, const std::string& encoding) {
  collection read{{}, {"reading Movie Review from " + folder.string()}};
  for (const std::string label : {"neg", "pos"}) {
    const fs::path file = folder / ("rt-polarity." + label);
    if (!fs::exists(file)) {
      throw std::runtime_error{folder.string() + " has no " + file.filename().string() +
                               ". --data takes Movie Review's folder, or a CSV or TSV file."};
    }
    parse_file(file, [&](const std::string& bytes) {
      const std::string text = decode(bytes, encoding);
      if (trim(text).empty()) throw std::runtime_error{"it is empty."};
      for (const std::string_view line : split_lines(text)) {
        document sentence{label, split_words(line)};
        if (!sentence.words.empty()) read.documents.push_back(std::move(sentence));
      }
    });
  }
  return read;
}

void require_fit(const table& source, const row& candidate) {
  const std::string line = "line " + std::to_string(candidate.line);
  if (candidate.open_quote) {
    throw std::runtime_error{line + " opens a quote that is not closed. Is the file cut off?"};
  }
  if (!source.fits(candidate)) {
    throw std::runtime_error{line + " does not have the " + std::to_string(source.width) +
                             " cells of the other rows. Complete or remove it, and quote any text "
                             "that holds the separator."};
  }
}

/// Adds a note that lists the first few items, if there are any.
void note(collection& read, std::string text, const std::vector<std::string>& items) {
  if (items.empty()) return;
  const std::size_t listed = std::min<std::size_t>(items.size(), 5);
  for (std::size_t i = 0; i < listed; ++i) text += (i == 0 ? "" : ", ") + items[i];
  if (items.size() > listed) text += " and " + std::to_string(items.size() - listed) + " more";
  read.notes.push_back(std::move(text));
}

/// The same for Pos, pos and "pos.", and for 1 and 1.0.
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

}  // namespace

collection parse_documents(std::string_view bytes, const file_format& format) {
  const table source = parse_table(decode(bytes, format.encoding), format.separator);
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
  tidy_labels(read);
  return read;
}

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
                             format.encoding);
  }
  if (fs::is_directory(data)) return read_movie_review(data, format.encoding);
  if (data.stem() == "rt-polarity") {
    throw std::runtime_error{data.string() + " is half of Movie Review. Give --data its folder."};
  }
  return parse_file(data, [&](const std::string& bytes) { return parse_documents(bytes, format); });
}

}  // namespace text_cnn
