// Compares a runtime's spin time with the wait policy.
#pragma once

#include <chrono>

#include "../../core/plan.hpp"
#include "../os/processor.hpp"
#include "discovery.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Whether `spin` is close enough to the policy. An exact match is impossible, because runtimes
/// count their spin in iterations, powers of two or whole milliseconds.
inline bool spin_satisfies(microseconds spin, const wait_setting& wait) {
  using std::chrono::milliseconds;
  if (wait.mode == wait_mode::spin) return spin >= milliseconds(250);
  if (wait.spin.count() == 0) return spin.count() == 0;
  return spin <= 2 * wait.spin || spin <= milliseconds(1);
}

/// False under a budget of 1 that reaches every thread, where no worker ever runs.
inline bool has_workers(const found_runtime& found, const plan& plan) {
  return plan.threads != 1 || found.threads_elsewhere() > 1;
}

/// The runtime may have been loaded under either of two environments. Returns the spin that fails
/// `wait`, if one of the two does.
inline microseconds worst_spin(const found_runtime& found, const wait_setting& wait,
                               const processor_speed& speed) {
  const microseconds spin = found.runtime->spin(found.at_load.earliest, speed);
  return spin_satisfies(spin, wait) ? found.runtime->spin(found.at_load.latest, speed) : spin;
}

}  // namespace detail
REINS_NAMESPACE_END
