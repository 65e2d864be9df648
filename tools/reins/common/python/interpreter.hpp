// Asks a Python where its packages are. It imports none of them.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "os/python_layout.hpp"

namespace cli {

/// Its paths have forward slashes, on Windows too.
struct interpreter {
  std::string version{};  ///< "3.11.7"
  std::string executable{};
  std::vector<std::string> search_path{};         ///< sys.path, without the working folder.
  std::map<std::string, std::string> packages{};  ///< The folder of each that it would import.
};

/// `python` is a program, a name on PATH or an environment's folder, of Python 2.7 or later. Throws
/// bad_input if it does not run, is no Python or outlasts `deadline`. Call it before any thread
/// starts.
[[nodiscard]] interpreter ask_interpreter(const std::string& python,
                                          const std::vector<std::string>& packages,
                                          std::chrono::milliseconds deadline);

}  // namespace cli
