// Finds a Python and its packages without running it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cli {

/// The first python3 or python on PATH.
[[nodiscard]] std::optional<std::string> python_on_path();

/// The executable for a path, a name on PATH or a virtual environment's folder. Returns `python`
/// unchanged if there is none.
[[nodiscard]] std::string python_named(const std::string& python);

/// The package folders in the order of sys.path, without those that .pth files add. Some may not
/// exist.
[[nodiscard]] std::vector<std::string> site_folders(const std::string& python);

}  // namespace cli
