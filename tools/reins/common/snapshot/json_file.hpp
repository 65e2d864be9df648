// Reads a JSON file that may have been edited by hand or saved by PowerShell.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace cli {

/// `file` is a path, or "-" for standard input. It holds UTF-8, or UTF-16 or UTF-32 with a
/// byte-order mark, and may have comments or a Markdown code fence. Each number is returned as a
/// binary value that holds its characters, so that the version 460.80 keeps its zero. Throws
/// bad_input, also for more than 16 MiB or 64 levels of nesting.
[[nodiscard]] nlohmann::json read_json(const std::string& file);

}  // namespace cli
