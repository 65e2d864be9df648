// Reads this machine and this program into a snapshot.
#pragma once

#include <chrono>

#include "../detail/probes/machine.hpp"
#include "../detail/probes/program.hpp"
#include "snapshot.hpp"

/// The build_facts of the headers that this source file has included so far, for
/// `require_compatible{REINS_COMPILED_AGAINST}`. It is needed only where those headers come after
/// reins' own. Headers that come before reins', in any source file, are seen without it.
#define REINS_COMPILED_AGAINST (::reins::detail::build_from_macros(REINS_DETAIL_MACROS))

REINS_NAMESPACE_BEGIN

/// A snapshot of this machine and of this program's build. Thread-safe. Throws invalid_request
/// unless `deadline` is above 0.
///
/// The driver is loaded and started in forked children, so the state of CUDA in this process does
/// not change. The call takes as long as CUDA takes to start. If the driver crashes or misses the
/// deadline, `driver.start` says so, and the snapshot keeps the facts that were read before that.
///
/// Windows has no fork, so threads load the driver and NVML under the deadline. A crash in either
/// ends this process, and `driver.start` is unknown unless CUDA has started already.
[[nodiscard]] inline snapshot take_snapshot(
    std::chrono::milliseconds deadline = detail::default_deadline) {
  snapshot taken = detail::read_machine(deadline, detail::start_in::child_only);
  detail::describe_program(taken);
  return taken;
}

REINS_NAMESPACE_END
