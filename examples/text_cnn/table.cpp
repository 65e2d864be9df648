#include "text_cnn/table.hpp"

#include <csv.h>

#include <algorithm>
#include <map>
#include <span>
#include <stdexcept>
#include <tuple>

#include "text_cnn/unicode.hpp"

namespace text_cnn {
namespace {

using line_span = std::span<const std::string_view>;

/// A parsed record, and the number of lines that it takes.
struct record {
  std::vector<std::string> cells;
  std::size_t lines = 0;
  bool complete = false;
};

/// Parses the record that starts on the first line. If `quote` is 0, quotation marks are plain
/// text.
record parse_record(line_span lines, char separator, unsigned char quote) {
  const auto on_cell = [](void* text, std::size_t size, void* into) {
    static_cast<record*>(into)->cells.emplace_back(trim({static_cast<const char*>(text), size}));
  };
  const auto on_end = [](int /*terminator*/, void* into) {
    static_cast<record*>(into)->complete = true;
  };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_REPALL_NL);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_quote(&parser, quote);
  record parsed;
  while (!parsed.complete && parsed.lines < lines.size()) {
    const std::string line = std::string{lines[parsed.lines++]} + '\n';
    if (csv_parse(&parser, line.data(), line.size(), on_cell, on_end, &parsed) != line.size())
      break;
  }
  csv_free(&parser);
  return parsed;
}

/// The key with the highest count, and that count.
std::pair<std::size_t, std::size_t> commonest(const std::map<std::size_t, std::size_t>& counts) {
  if (counts.empty()) return {};
  return *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
}

// The usual number of tabs in a line. Most TSV files quote nothing, so a line with that many tabs
// is a whole row, whatever quotation marks it holds.
std::size_t tabs_in_a_row(line_span lines) {
  std::map<std::size_t, std::size_t> counts;
  for (const std::string_view line : lines) {
    if (const auto tabs = std::ranges::count(line, '\t')) ++counts[static_cast<std::size_t>(tabs)];
  }
  return commonest(counts).first;
}

bool opens_quote(const std::string& cell) {
  return cell.starts_with('"') && std::ranges::count(cell, '"') % 2 == 1;
}

std::vector<row> parse_rows(line_span lines, char separator, unsigned char quote = CSV_QUOTE) {
  const std::size_t tabs = separator == '\t' ? tabs_in_a_row(lines) : 0;
  const auto is_whole_row = [&](std::string_view line) {
    return tabs > 0 && static_cast<std::size_t>(std::ranges::count(line, '\t')) == tabs;
  };
  std::vector<row> rows;
  for (std::size_t next = 0; next < lines.size();) {
    record parsed = parse_record(lines.subspan(next), separator, quote);
    const bool joins_rows = parsed.lines > 1 && is_whole_row(lines[next]) &&
                            is_whole_row(lines[next + parsed.lines - 1]);
    const bool literal = !parsed.complete || joins_rows;
    // This row shows that the TSV file does not use quoting, so parse it all again without.
    if (literal && quote != 0 && is_whole_row(lines[next])) return parse_rows(lines, separator, 0);
    if (literal) parsed = parse_record(lines.subspan(next, 1), separator, 0);
    const bool open =
        literal && separator != '\t' && std::ranges::any_of(parsed.cells, opens_quote);
    row made{next + 1, std::move(parsed.cells), open, next + parsed.lines};
    if (made.used() > 0) rows.push_back(std::move(made));
    next += parsed.lines;
  }
  return rows;
}

struct attempt {
  table result;
  double regularity;  ///< The share of rows that have the usual number of cells.
};

attempt parse_with(line_span lines, char separator) {
  table result{separator, parse_rows(lines, separator)};
  std::map<std::size_t, std::size_t> widths;
  for (const row& each : result.rows) {
    if (each.used() > 1) ++widths[each.cells.size()];
  }
  const auto [usual, count] = commonest(widths);
  for (const row& each : result.rows) {
    if (each.cells.size() == usual) result.width = std::max(result.width, each.used());
  }
  const auto fitting = std::ranges::count_if(
      result.rows, [&](const row& each) { return count > 0 && result.fits(each); });
  const auto rows = std::max<std::size_t>(result.rows.size(), 1);
  return {std::move(result), static_cast<double>(fitting) / static_cast<double>(rows)};
}

}  // namespace

std::size_t row::used() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

bool table::fits(const row& candidate) const {
  return !candidate.open_quote && candidate.cells.size() >= width && candidate.used() <= width;
}

table parse_table(std::string_view text, std::optional<char> separator) {
  if (trim(text).empty()) throw std::runtime_error{"it is empty."};
  const std::vector<std::string_view> lines = split_lines(text);
  // Excel reads and writes a first line such as sep=;
  if (!separator && lines[0].size() == 5 && lines[0].starts_with("sep=")) separator = lines[0][4];

  std::vector<attempt> attempts;
  for (const char each : separator ? std::string{*separator} : "\t,;|") {
    attempts.push_back(parse_with(lines, each));
  }
  // A tab wins a tie, because prose often holds commas and seldom holds tabs.
  std::ranges::sort(attempts, std::greater{}, [](const attempt& each) {
    return std::tuple{each.regularity, each.result.separator == '\t', -each.result.separator};
  });
  attempt& best = attempts.front();
  if (best.regularity == 0) {
    throw std::runtime_error{
        "no line splits into a text and a label. Name the separator with --separator."};
  }
  if (!separator && best.result.separator != '\t' && attempts[1].regularity == best.regularity) {
    throw std::runtime_error{std::string{"both '"} + best.result.separator + "' and '" +
                             attempts[1].result.separator +
                             "' split it evenly. Choose with --separator."};
  }
  return std::move(best.result);
}

}  // namespace text_cnn
