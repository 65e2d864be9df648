// Which of a node's ranks this process is, by the variables of its launcher.
#pragma once

#include <optional>

#include "../detail/share/launchers.hpp"
#include "local_rank.hpp"

REINS_NAMESPACE_BEGIN

/// No value outside a launcher. Under several, the innermost. Throws invalid_request if its
/// variables contradict each other.
[[nodiscard]] inline std::optional<local_rank> find_local_rank() {
  return detail::read_local_rank(detail::environment::current());
}

REINS_NAMESPACE_END
