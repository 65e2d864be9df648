// Reads this machine and this program into a snapshot.
#pragma once

#include <string>

#include "../core/error.hpp"
#include "../core/time.hpp"
#include "../os/environment.hpp"
#include "driver_probe.hpp"
#include "host.hpp"
#include "program.hpp"
#include "snapshot.hpp"
#include "toolkit.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Three times what a healthy driver can take to wake several idle GPUs.
inline constexpr std::chrono::milliseconds default_deadline{30000};

REINS_LAZY std::chrono::milliseconds checked_deadline(std::chrono::milliseconds deadline) {
  if (deadline.count() > 0) return deadline;
  throw invalid_request("the deadline for the driver must be above 0, not " +
                        std::to_string(deadline.count()) + " ms");
}

/// The system, its driver and its GPUs.
REINS_LAZY snapshot machine_from(const driver_answers& answers) {
  snapshot machine;
  machine.os = system_name;
  machine.container = is_container("", environment::current());
  machine.driver = driver_from(answers);
  if (machine.driver.version.empty()) machine.driver.version = kernel_module_version("");
  fill_gpus(machine, answers, "");
  machine.environment = cuda_variables{get_variable(mask_variable), get_variable(order_variable)};
  return machine;
}

}  // namespace detail

/// What can be known of this machine and of this program. Thread-safe.
///
/// The driver is loaded and started in forked children, so CUDA stays as it was in this process.
/// That takes as long as CUDA takes to start. If it crashes or outlasts `deadline`, the snapshot
/// says so in `driver.start`, and keeps what had been answered until then.
REINS_LAZY [[nodiscard]] snapshot take_snapshot(
    std::chrono::milliseconds deadline = detail::default_deadline) {
  using detail::driver_trial;
  snapshot taken = detail::machine_from(
      detail::ask_driver(driver_trial::start_unmasked, detail::checked_deadline(deadline)));

  // A broken GPU that the mask hides does not stop a program.
  const bool failed = taken.driver.error != 0 || taken.driver.start == cuda_start::crashed;
  if (failed && taken.environment->mask) {
    const snapshot masked =
        detail::machine_from(detail::ask_driver(driver_trial::start_masked, deadline));
    if (masked.driver.start == cuda_start::returned && masked.driver.error == 0) taken = masked;
  }

  const detail::toolkit_versions files = detail::find_toolkit("", detail::environment::current());
  taken.toolkit = files.toolkit;
  taken.cudnn_headers = files.cudnn_headers;
  taken.cudnn = files.cudnn;
  detail::describe_program(taken);
  return taken;
}

REINS_NAMESPACE_END
