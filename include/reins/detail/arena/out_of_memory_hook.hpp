// Runs the user's out-of-memory hook, and bounds the retries that it asks for.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <utility>

#include "../../memory/stats.hpp"
#include "cleanup.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

using out_of_memory_hook = std::function<bool(const out_of_memory&)>;

/// Returns whether the hook asks for a retry. If the failed allocation is the hook's own, the hook
/// is not called again and the result is false.
inline bool run_hook(const out_of_memory_hook& hook, const out_of_memory& error) {
  thread_local const out_of_memory_hook* running = nullptr;
  if (running == &hook) return false;
  const out_of_memory_hook* const outer = std::exchange(running, &hook);
  const scope_exit restore([outer] { running = outer; });
  return hook(error);
}

/// Ends the retries once two in a row have freed no block, so that a hook that always returns true
/// cannot hang the program. One such retry is allowed, because the hook may have freed memory
/// elsewhere on the device.
class retry_limit {
 public:
  [[nodiscard]] bool allows_another(const arena_stats& now) {
    if (now.live_blocks >= fewest_blocks_) return ++without_progress_ < 2;
    fewest_blocks_ = now.live_blocks;
    without_progress_ = 0;
    return true;
  }

 private:
  std::size_t fewest_blocks_ = (std::numeric_limits<std::size_t>::max)();
  int without_progress_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
