// Reads this machine, and the build that the user asks about.
#pragma once

#include <chrono>
#include <optional>
#include <reins/versions/finding.hpp>
#include <reins/versions/snapshot.hpp>
#include <string>
#include <vector>

namespace cli {

/// With none of these, the first framework of the Python on PATH, if there is one.
struct build_choice {
  std::optional<std::string> python{};
  std::optional<std::string> framework{};
  std::optional<std::string> binary{};
};

struct examination {
  reins::snapshot taken{};
  std::vector<reins::finding> notes{};  ///< What was left unread.
};

/// `deadline` bounds Python, and then the driver. Throws bad_input or reins::invalid_request if
/// what was chosen cannot be read.
[[nodiscard]] examination examine(const build_choice& choice, std::chrono::milliseconds deadline);

/// With no build and no Python. On Windows it starts CUDA in this process.
[[nodiscard]] reins::snapshot examine_machine(std::chrono::milliseconds deadline);

}  // namespace cli
