// What was asked, what was read back, how far it reaches, and the remedy where it fell short.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../detail/core/text.hpp"

REINS_NAMESPACE_BEGIN

enum class outcome {
  held,
  fell_short,
  note,  ///< Information; no limit is claimed.
};

enum class reach {
  none,
  this_thread,
  new_threads,  ///< This thread, and every thread that has not used the runtime yet.
  process,
  children,  ///< Child processes, and libraries that are loaded later.
  process_and_children,
};

struct report_line {
  std::string subject{};  ///< Whose setting it is: "GNU OpenMP".
  std::string setting{};  ///< Which: "threads".
  std::string asked{};
  std::string actual{};  ///< As read back.
  reins::reach reach = reins::reach::none;
  reins::outcome outcome = reins::outcome::note;  ///< So that nothing is claimed by omission.
  std::string remedy{};
  std::string library{};   ///< The subject's file, where it has one.
  bool permanent = false;  ///< The end of `limits` does not undo it.
};

namespace detail {

struct spelling {
  const char* json;
  const char* text;
};

inline spelling spell(outcome value) {
  constexpr spelling spellings[] = {{"held", "held "}, {"fell_short", "SHORT"}, {"note", "note "}};
  return spellings[static_cast<std::size_t>(value)];
}

inline spelling spell(reach value) {
  constexpr spelling spellings[] = {{"none", ""},
                                    {"this_thread", "this thread"},
                                    {"new_threads", "this thread and new ones"},
                                    {"process", "the process"},
                                    {"children", "children and libraries loaded later"},
                                    {"process_and_children", "the process and its children"}};
  return spellings[static_cast<std::size_t>(value)];
}

inline std::string line_text(const report_line& line) {
  std::string text = line.subject;
  if (!line.setting.empty()) text += ' ' + line.setting;
  const std::string file = line.library.substr(line.library.find_last_of("/\\") + 1);
  if (!file.empty()) text += " (" + file + ')';
  text += line.asked.empty() ? ": " : ": asked " + line.asked + ", got ";
  text += line.actual;
  if (line.reach != reach::none) text.append("; reaches ").append(spell(line.reach).text);
  if (line.permanent) text += "; cannot be undone";
  text = std::string("  ") + spell(line.outcome).text + "  " + escape(text);
  return line.remedy.empty() ? text : text + "\n         remedy: " + escape(line.remedy);
}

inline std::string line_json(const report_line& line) {
  std::string json = "{";
  const auto field = [&json](const char* key, std::string_view value) {
    json += json_string(key) + ':' + json_string(value) + ',';
  };
  field("subject", line.subject);
  field("setting", line.setting);
  field("asked", line.asked);
  field("actual", line.actual);
  field("reach", spell(line.reach).json);
  field("outcome", spell(line.outcome).json);
  field("remedy", line.remedy);
  field("library", line.library);
  return json + (line.permanent ? R"("permanent":true})" : R"("permanent":false})");
}

}  // namespace detail

class report {
 public:
  /// Takes the place of an earlier line on the same subject, setting and library.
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

  /// A heading and a line a setting, for people. It does not end in a newline.
  [[nodiscard]] std::string text() const {
    const std::size_t count = shortfalls();
    std::string text = count == 0   ? "reins: every limit holds"
                       : count == 1 ? "reins: 1 limit falls short"
                                    : "reins: " + std::to_string(count) + " limits fall short";
    for (const report_line& line : lines_) text += '\n' + detail::line_text(line);
    return text;
  }

  /// `{"all_held": bool, "lines": [...]}` on one line; each has the fields of report_line.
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
