// Which of a node's ranks this process is, by the variables of its launcher.
#pragma once

#include <optional>

#include "../detail/share/launchers.hpp"
#include "local_rank.hpp"

REINS_NAMESPACE_BEGIN

/// This process's rank, or no value outside a launcher. Under nested launchers, the innermost one
/// counts. Throws invalid_request if the launcher's variables contradict each other.
[[nodiscard]] inline std::optional<local_rank> find_local_rank() {
  return detail::read_local_rank(detail::environment::current());
}

REINS_NAMESPACE_END
