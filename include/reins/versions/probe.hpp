// Reads this machine and this program into a snapshot.
#pragma once

#include <chrono>
#include <string>

#include "../core/error.hpp"
#include "../detail/os/environment.hpp"
#include "../detail/os/platform.hpp"
#include "../detail/probes/driver_probe.hpp"
#include "../detail/probes/host.hpp"
#include "../detail/probes/program.hpp"
#include "../detail/probes/toolkit.hpp"
#include "snapshot.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Three times what a healthy driver can take to wake several idle GPUs.
inline constexpr std::chrono::milliseconds default_deadline{30000};

inline std::chrono::milliseconds checked_deadline(std::chrono::milliseconds deadline) {
  if (deadline.count() > 0) return deadline;
  throw invalid_request("the deadline for the driver must be above 0, not " +
                        std::to_string(deadline.count()) + " ms");
}

/// The system, its driver and its GPUs.
inline snapshot machine_from(const driver_answers& answers) {
  snapshot machine;
  machine.os = system_name;
  machine.driver = driver_from(answers);
  if (on_linux) {
    machine.container = is_container("", environment::current());
    if (machine.driver.version.empty()) machine.driver.version = kernel_module_version("");
  }
  fill_gpus(machine, answers, "");
  machine.environment = cuda_variables{get_variable(mask_variable), get_variable(order_variable)};
  return machine;
}

/// The same, with the system's toolkit.
inline snapshot read_machine(std::chrono::milliseconds deadline, start_in place) {
  snapshot taken =
      machine_from(ask_driver(driver_trial::start_unmasked, checked_deadline(deadline), place));

  // A broken GPU that the mask hides does not stop a program. A process starts CUDA only once.
  const bool failed = taken.driver.error != 0 || taken.driver.start == cuda_start::crashed;
  if (failed && taken.environment->mask && child_is_a_process) {
    const snapshot masked = machine_from(ask_driver(driver_trial::start_masked, deadline));
    if (masked.driver.start == cuda_start::returned && masked.driver.error == 0) taken = masked;
  }

  toolkit_versions files;
  if constexpr (on_windows) files = find_windows_toolkit(environment::current());
  if constexpr (on_linux) files = find_toolkit("", environment::current());
  taken.toolkit = files.toolkit;
  taken.cudnn_headers = files.cudnn_headers;
  taken.cudnn = files.cudnn;
  return taken;
}

}  // namespace detail

/// What can be known of this machine and of this program. Thread-safe.
///
/// The driver is loaded and started in forked children, so CUDA stays as it was in this process.
/// That takes as long as CUDA takes to start. If it crashes or outlasts `deadline`, the snapshot
/// says so in `driver.start`, and keeps what had been answered until then.
///
/// Windows has no fork. There threads load the driver and NVML under the deadline, a crash in
/// either is this process's, and `driver.start` is unknown unless CUDA has started already.
[[nodiscard]] inline snapshot take_snapshot(
    std::chrono::milliseconds deadline = detail::default_deadline) {
  snapshot taken = detail::read_machine(deadline, detail::start_in::child_only);
  detail::describe_program(taken);
  return taken;
}

REINS_NAMESPACE_END
