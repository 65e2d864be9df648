// Where a Python and its packages lie, from the names of files alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cli {

/// The first python3 or python on PATH.
[[nodiscard]] std::optional<std::string> python_on_path();

/// The program for a path, a name on PATH or an environment's folder. `python` if there is none.
[[nodiscard]] std::string python_named(const std::string& python);

/// In the order of sys.path, without what .pth files add. Some may not exist.
[[nodiscard]] std::vector<std::string> site_folders(const std::string& python);

}  // namespace cli
