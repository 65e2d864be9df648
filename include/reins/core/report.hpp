// What `limits` has applied, and whether each limit holds.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "../detail/core/report_text.hpp"
#include "report_line.hpp"

REINS_NAMESPACE_BEGIN

class report {
 public:
  /// Replaces an earlier line with the same subject, setting and library.
  void add(report_line line) {
    for (report_line& old : lines_) {
      if (old.subject == line.subject && old.setting == line.setting &&
          old.library == line.library) {
        line.permanent = line.permanent || old.permanent;
        old = std::move(line);
        return;
      }
    }
    lines_.push_back(std::move(line));
  }

  [[nodiscard]] const std::vector<report_line>& lines() const noexcept { return lines_; }

  [[nodiscard]] bool all_held() const noexcept { return shortfalls() == 0; }

  /// For people: a heading, then one line for each setting. There is no final newline.
  [[nodiscard]] std::string text() const {
    const std::size_t count = shortfalls();
    std::string text = count == 0   ? "reins: every limit holds"
                       : count == 1 ? "reins: 1 limit falls short"
                                    : "reins: " + std::to_string(count) + " limits fall short";
    for (const report_line& line : lines_) text += '\n' + detail::line_text(line);
    return text;
  }

  /// `{"all_held": bool, "lines": [...]}` on one line; each entry has report_line's fields.
  [[nodiscard]] std::string json() const {
    std::vector<std::string> lines;
    lines.reserve(lines_.size());
    for (const report_line& line : lines_) lines.push_back(detail::line_json(line));
    return std::string(R"({"all_held":)") + (all_held() ? "true" : "false") + R"(,"lines":[)" +
           detail::join(lines, ",") + "]}";
  }

 private:
  [[nodiscard]] std::size_t shortfalls() const noexcept {
    std::size_t count = 0;
    for (const report_line& line : lines_) count += line.outcome == outcome::fell_short ? 1 : 0;
    return count;
  }

  std::vector<report_line> lines_;
};

REINS_NAMESPACE_END
