// For a policy that calls the GPU driver while `limits` is being made.
#pragma once

#include <functional>

#include "../core/plan.hpp"

REINS_NAMESPACE_BEGIN

/// How far a policy is about to take the driver.
enum class driver_trial {
  load,            ///< Opens the driver and NVML, without starting CUDA.
  start_masked,    ///< Starts CUDA under the current CUDA_VISIBLE_DEVICES.
  start_unmasked,  ///< Starts CUDA with every GPU visible.
};

/// Published in the plan by a policy that can try the driver safely, as `require_compatible` does
/// in a child process.
struct driver_guard {
  std::function<void(driver_trial)> try_first;  ///< Throws if the driver hangs or crashes.
};

/// Call this before calling the driver. If the plan has a driver_guard, a driver that would hang or
/// crash this process throws here instead.
inline void try_driver_first(const plan& plan, driver_trial trial) {
  if (const auto* guard = plan.find<driver_guard>()) guard->try_first(trial);
}

REINS_NAMESPACE_END
