// What the policies that divide a machine, and those that they narrow, tell each other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Steps of `limits` that may still change the plan. A policy takes part through a member
/// `settle(step, plan&, context&)`.
struct settling {};
struct implying : settling {};  ///< Before the checks: supplies the policies that were left out.
struct dividing : settling {};  ///< After them: finds a rank's part.
struct binding : settling {};   ///< After a relaunch: moves to that part.
struct leasing : settling {};   ///< Before the masks: takes a share among rivals.

struct sharing {
  /// The request of the `cpu_threads` that applies the budget. 0 where it names no number.
  std::optional<int> asked;
  std::string lowered_by;   ///< Empty where the budget is what was asked.
  bool elastic = false;     ///< The budget may change at each refresh, down to 1.
  bool has_rank = false;    ///< A `per_rank` has taken charge.
  std::vector<int> part;    ///< The CPUs that a rank is bound to. Empty where it keeps its own.
  std::vector<int> capped;  ///< The CPUs of a share, for a hard cap. Empty where it is to choose.
  int own_gpu = 0;          ///< As CUDA numbers it.

  /// The mask_in_force of the policy that chooses the GPUs, from its `check` on.
  mutable void* mask = nullptr;

  /// Whether a refresh would find another share. It is called at every step of a training loop.
  bool (*is_stale)(void* share) = nullptr;
  void* share = nullptr;
};

}  // namespace detail
REINS_NAMESPACE_END
