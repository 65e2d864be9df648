// The variables through which a process that relaunches itself informs the new run.
#pragma once

#include <cstdint>
#include <string>

#include "../core/text.hpp"
#include "../os/environment.hpp"
#include "../os/process.hpp"
#include "../os/processor.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Holds the process id. An exec keeps the id, and a child that inherits the variable has another.
inline constexpr const char* relaunch_mark = "REINS_RELAUNCHED";

/// The number of pause instructions in a millisecond, as the first run measured it.
inline constexpr const char* relaunch_pauses = "REINS_RELAUNCH_PAUSES";

inline bool was_relaunched() { return get_variable(relaunch_mark) == std::to_string(process_id()); }

inline variable pauses_variable(const processor_speed& speed) {
  return {relaunch_pauses,
          std::to_string(static_cast<std::int64_t>(speed.pauses_per_microsecond * 1000))};
}

/// The processor's speed. A relaunched run reuses the first run's measurement, because a second one
/// can differ severalfold on a core of another kind or clock rate. The report would then call the
/// spin count that the first run chose a shortfall.
inline processor_speed speed_for_spins() {
  processor_speed speed = measure_processor();
  const std::int64_t given = parse_integer(get_variable(relaunch_pauses).value_or("")).value_or(0);
  if (given > 0 && was_relaunched())
    speed.pauses_per_microsecond = static_cast<double>(given) / 1000;
  return speed;
}

}  // namespace detail
REINS_NAMESPACE_END
