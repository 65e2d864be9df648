// The points at which `limits` calls a policy. policy.hpp has the contract.
#pragma once

#include "config.hpp"

REINS_NAMESPACE_BEGIN

/// The stages in which policies act, in the order they run.
namespace stage {
struct relaunch {};     ///< The process may be replaced.
struct masks {};        ///< Which CPUs and GPUs are visible.
struct environment {};  ///< Variables, for runtimes that have yet to read them.
struct runtimes {};     ///< Calls into loaded runtimes.
struct driver {};       ///< Calls into the GPU driver.
struct memory {};       ///< Allocators.
struct permanent {};    ///< What cannot be undone. Under `strict`, not reached after a shortfall.
}  // namespace stage

/// The points at which a policy may still change the plan, in the order they come.
namespace before {
struct checks {};    ///< Every policy has declared. Supply what was left out.
struct relaunch {};  ///< Every check has passed, and nothing is applied yet.
struct masks {};     ///< The process will not be replaced, so it can take locks and leases.
}  // namespace before

REINS_NAMESPACE_END
