// Lets a policy that calls the GPU driver early have it tried first, where it cannot do harm.
#pragma once

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// How far the driver is taken.
enum class driver_trial {
  load,  ///< It and NVML are opened, and CUDA is not started.
  start_masked,
  start_unmasked,
};

/// Policies set these in `declare`.
struct driver_guard {
  /// Throws if `limits` has a policy that tries the driver, and it hangs or crashes in `trial`.
  void run(driver_trial trial) const {
    if (try_first != nullptr) try_first(policy, trial);
  }

  void (*try_first)(const void* policy, driver_trial trial) = nullptr;
  const void* policy = nullptr;  ///< It lives only while `limits` is being made.
  bool no_gpu_wanted = false;
};

}  // namespace detail
REINS_NAMESPACE_END
