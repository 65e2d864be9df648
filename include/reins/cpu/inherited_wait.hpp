// The default wait policy of a thread_pool.
#pragma once

#include "../core/wait.hpp"
#include "../detail/cpu/wait_variable.hpp"

REINS_NAMESPACE_BEGIN

/// Takes the wait policy from REINS_WAIT, which `limits` sets for as long as it lives. Where that
/// variable is unset, it is adaptive_wait.
struct inherited_wait {
  /// Throws invalid_request if REINS_WAIT names no policy.
  [[nodiscard]] static wait_setting setting() {
    return detail::read_wait_variable().value_or(adaptive_wait{}.setting());
  }
};

REINS_NAMESPACE_END
