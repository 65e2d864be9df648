// Parses /proc/PID/stat.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../../core/text.hpp"
#include "../file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The fields after the command name, which may itself contain blanks and brackets. Field 0 is the
/// state, and field 1 the parent's id.
inline std::vector<std::string_view> stat_fields(std::string_view stat) {
  return split(stat.substr(stat.rfind(')') + 1), " ");
}

/// One of stat_fields(), for a process id or "self". Empty if it cannot be read.
inline std::string process_field(const std::string& process, std::size_t field) {
  const std::string stat = read_file("/proc/" + process + "/stat").text;
  const std::vector<std::string_view> fields = stat_fields(stat);
  return field < fields.size() ? std::string(fields[field]) : "";
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
