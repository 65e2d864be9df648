// Reads the frameworks that a Python has installed, from their files alone.
#pragma once

#include <reins/versions/snapshot.hpp>
#include <string>
#include <vector>

#include "common/python/interpreter.hpp"

namespace cli {

/// The import names of the known frameworks, for ask_interpreter.
[[nodiscard]] std::vector<std::string> framework_packages();

/// The canonical names of the installed frameworks, with CUDA builds first.
[[nodiscard]] std::vector<std::string> installed_frameworks(const interpreter& python);

/// Sets the build and its libraries. `name` is one of installed_frameworks(python).
void read_framework(const interpreter& python, const std::string& name, reins::snapshot& snapshot);

}  // namespace cli
