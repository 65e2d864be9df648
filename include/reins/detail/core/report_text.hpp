// A report's line as text and as JSON.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "../../core/report_line.hpp"
#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct label {
  const char* json;
  const char* text;
};

inline label label_of(outcome value) {
  constexpr label labels[] = {{"held", "held "}, {"fell_short", "SHORT"}, {"note", "note "}};
  return labels[static_cast<std::size_t>(value)];
}

inline label label_of(reach value) {
  constexpr label labels[] = {{"none", ""},
                              {"this_thread", "this thread"},
                              {"new_threads", "this thread and new ones"},
                              {"process", "the process"},
                              {"children", "children and libraries loaded later"},
                              {"process_and_children", "the process and its children"}};
  return labels[static_cast<std::size_t>(value)];
}

inline std::string line_text(const report_line& line) {
  std::string text = line.subject;
  if (!line.setting.empty()) text += ' ' + line.setting;
  const std::string file = line.library.substr(line.library.find_last_of("/\\") + 1);
  if (!file.empty()) text += " (" + file + ')';
  text += line.asked.empty() ? ": " : ": asked " + line.asked + ", got ";
  text += line.actual;
  if (line.reach != reach::none) text.append("; reaches ").append(label_of(line.reach).text);
  if (line.permanent) text += "; cannot be undone";
  text = std::string("  ") + label_of(line.outcome).text + "  " + escape(text);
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
  field("reach", label_of(line.reach).json);
  field("outcome", label_of(line.outcome).json);
  field("remedy", line.remedy);
  field("library", line.library);
  return json + (line.permanent ? R"("permanent":true})" : R"("permanent":false})");
}

}  // namespace detail
REINS_NAMESPACE_END
