#include "text_cnn/columns.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <stdexcept>
#include <vector>

#include "text_cnn/unicode.hpp"

namespace text_cnn {
namespace {

using column_list = std::vector<std::size_t>;
using cell_list = std::vector<std::string_view>;

constexpr std::size_t longest_preamble = 30;

bool is_digits(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("0123456789") == std::string_view::npos;
}

bool could_be_a_header(const row& candidate) {
  return std::ranges::none_of(candidate.cells, [](const std::string& cell) {
    return is_digits(cell) || std::ranges::count(cell, ' ') >= 4;
  });
}

bool repeats_a_few_values(const cell_list& cells) {
  const std::size_t distinct = std::set(cells.begin(), cells.end()).size();
  return distinct >= 2 && 2 * distinct <= cells.size();
}

bool is_prose(const cell_list& cells) {
  const auto spaced = std::ranges::count_if(
      cells, [](std::string_view cell) { return cell.find(' ') != std::string_view::npos; });
  return 2 * static_cast<std::size_t>(spaced) > cells.size() && !repeats_a_few_values(cells);
}

/// One of the two columns that training needs.
struct role {
  std::string name;
  std::string requested;
  std::set<std::string> usual_headings;
  bool (*looks_right)(const cell_list&);

  [[nodiscard]] bool is_heading(const std::string& cell) const {
    return usual_headings.contains(fold(cell)) ||
           (!is_number() && !cell.empty() && is_requested(cell));
  }
  [[nodiscard]] bool is_requested(const std::string& cell) const {
    return fold(cell) == fold(trim(requested));
  }
  [[nodiscard]] bool is_number() const { return requested.size() < 10 && is_digits(requested); }
};

bool is_full(const table& source, const row& candidate) {
  const auto filled = std::ranges::count_if(candidate.cells, std::not_fn(&std::string::empty));
  return source.fits(candidate) && filled >= 2;
}

// A data row shares a cell, its label, with a later row. A heading or a title does not, unless the
// whole header is repeated.
bool looks_like_data(const table& source, std::size_t index) {
  const row& candidate = source.rows[index];
  const auto shares_a_cell = [&](const row& other) {
    if (!source.fits(other) || other.cells == candidate.cells) return false;
    for (std::size_t i = 0; i < source.width; ++i) {
      if (!candidate.cells[i].empty() && candidate.cells[i] == other.cells[i]) return true;
    }
    return false;
  };
  return std::ranges::any_of(std::span{source.rows}.subspan(index + 1), shares_a_cell);
}

[[noreturn]] void refuse_doubtful_header(const row& candidate) {
  const std::string line = std::to_string(candidate.line);
  throw std::runtime_error{
      "line " + line + " is either a header or the only example of its label. Give --header-line " +
      line + ", or 0 for no header."};
}

/// Sets the header and the first row of data.
layout find_start(const table& source, const role& text, const role& label) {
  layout start{};
  std::ptrdiff_t most_headings = 0;
  for (std::size_t i = 0; i < std::min(source.rows.size(), longest_preamble); ++i) {
    const row& candidate = source.rows[i];
    if (!is_full(source, candidate)) continue;
    const auto headings = std::ranges::count_if(candidate.cells, [&](const std::string& cell) {
      return text.is_heading(cell) || label.is_heading(cell);
    });
    const bool has_header =
        start.header != nullptr && (most_headings > 0 || could_be_a_header(*start.header));
    const bool follows_header = has_header && !could_be_a_header(candidate);
    if (headings < 2 && (follows_header || looks_like_data(source, i))) {
      if (has_header) return start;
      if (start.header == nullptr) return {nullptr, i, 0, 0};
      refuse_doubtful_header(*start.header);
    }
    // Among the rows above the data, the header is the one with the most known headings, or the
    // last in a tie.
    if (headings >= most_headings) start = {&candidate, i + 1, 0, 0};
    most_headings = std::max(most_headings, headings);
  }
  if (most_headings == 0) {
    throw std::runtime_error{
        "no label recurs, so its header cannot be told from its data. Give --header-line."};
  }
  return start;
}

layout start_at(const table& source, std::size_t header_line) {
  if (header_line == 0) return {};
  const auto header = std::ranges::find(source.rows, header_line, &row::line);
  if (header == source.rows.end() || !source.fits(*header)) {
    throw std::runtime_error{"--header-line " + std::to_string(header_line) + " is not a row of " +
                             std::to_string(source.width) + " cells."};
  }
  return {&*header, static_cast<std::size_t>(header - source.rows.begin()) + 1, 0, 0};
}

class column_finder {
 public:
  column_finder(const table& source, const layout& start) : start_{start}, cells_(source.width) {
    for (const row& each : std::span{source.rows}.subspan(start.first_row)) {
      if (!source.fits(each)) continue;
      for (std::size_t i = 0; i < source.width; ++i) {
        if (!each.cells[i].empty()) cells_[i].emplace_back(each.cells[i]);
      }
    }
  }

  /// The column that the user asked for, or else that the header names.
  [[nodiscard]] std::optional<std::size_t> named(const role& wanted) const {
    const column_list found = where([&](std::size_t i) {
      if (wanted.is_number()) return i + 1 == std::stoul(wanted.requested);
      if (start_.header == nullptr) return false;
      const std::string& heading = start_.header->cells[i];
      return wanted.requested.empty() ? wanted.is_heading(heading) : wanted.is_requested(heading);
    });
    if (found.empty() && !wanted.requested.empty()) {
      throw std::runtime_error{"--" + wanted.name + "-column " + wanted.requested +
                               " is none of its columns: " + list(where(any)) + "."};
    }
    return found.empty() ? std::nullopt : std::optional{only(wanted, found)};
  }

  /// The column whose cells suit the role, or else the only free column.
  [[nodiscard]] std::size_t inferred(const role& wanted, std::optional<std::size_t> taken) const {
    const auto is_free = [&](std::size_t i) { return i != taken && !cells_[i].empty(); };
    const column_list free = where(is_free);
    const column_list likely =
        where([&](std::size_t i) { return is_free(i) && wanted.looks_right(cells_[i]); });
    return only(wanted, likely.empty() ? free : likely);
  }

  [[nodiscard]] bool holds_numbers(std::size_t column) const {
    return std::ranges::all_of(cells_[column], is_digits);
  }

 private:
  static bool any(std::size_t /*column*/) { return true; }

  template <class Predicate>
  [[nodiscard]] column_list where(Predicate matches) const {
    column_list found;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if (matches(i)) found.push_back(i);
    }
    return found;
  }

  [[nodiscard]] std::string list(const column_list& columns) const {
    std::string text;
    for (const std::size_t i : columns) text += (text.empty() ? "" : ", ") + start_.describe(i);
    return text;
  }

  [[nodiscard]] std::size_t only(const role& wanted, const column_list& found) const {
    if (found.empty()) throw std::runtime_error{"no column holds the " + wanted.name + "."};
    if (found.size() > 1) {
      throw std::runtime_error{"the " + wanted.name + " could be in columns " + list(found) +
                               ". Choose with --" + wanted.name + "-column."};
    }
    return found.front();
  }

  layout start_;
  std::vector<cell_list> cells_;
};

}  // namespace

std::string layout::describe(std::size_t column) const {
  const bool has_name = header != nullptr && !header->cells[column].empty();
  return std::to_string(column + 1) + (has_name ? " (" + header->cells[column] + ")" : "");
}

layout find_layout(const table& source, const file_format& format) {
  const role text{"text",
                  format.text_column,
                  {"text", "sentence", "review", "message", "comment", "tweet", "content", "body"},
                  is_prose};
  const role label{"label",
                   format.label_column,
                   {"label", "class", "category", "sentiment", "polarity", "target", "topic"},
                   repeats_a_few_values};

  layout found =
      format.header_line ? start_at(source, *format.header_line) : find_start(source, text, label);
  const column_finder finder{source, found};
  const auto named_text = finder.named(text);
  const auto named_label = finder.named(label);
  found.label = named_label ? *named_label : finder.inferred(label, named_text);
  found.text = named_text ? *named_text : finder.inferred(text, found.label);
  if (!named_text && finder.holds_numbers(found.text)) {
    throw std::runtime_error{"no column holds text: column " + found.describe(found.text) +
                             " has only numbers. If that is meant, give --text-column."};
  }
  if (found.text == found.label) {
    throw std::runtime_error{"column " + found.describe(found.text) +
                             " cannot be both text and label. Give --text-column and "
                             "--label-column."};
  }
  return found;
}

}  // namespace text_cnn
