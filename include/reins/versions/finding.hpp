// One thing that the doctor found.
#pragma once

#include <string>
#include <vector>

#include "../core/config.hpp"

REINS_NAMESPACE_BEGIN

enum class severity {
  error,    ///< The GPU will not work.
  warning,  ///< It may not, or only slowly.
  note,
};

/// Its texts hold no control character, and `fix` holds no text of the snapshot's.
struct finding {
  std::string code{};  ///< Such as "driver_too_old". Codes are stable; the wording is not.
  reins::severity severity = reins::severity::note;
  std::string message{};
  std::string fix{};  ///< A sentence. A command in it follows the last ": ", up to the end.
};

[[nodiscard]] inline const char* severity_name(severity level) {
  return level == severity::error ? "error" : level == severity::warning ? "warning" : "note";
}

/// Whether there are only notes.
[[nodiscard]] inline bool is_healthy(const std::vector<finding>& findings) {
  for (const finding& each : findings) {
    if (each.severity != severity::note) return false;
  }
  return true;
}

REINS_NAMESPACE_END
