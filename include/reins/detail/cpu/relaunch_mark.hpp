// What a run that executes itself again tells the new run.
#pragma once

#include <cstdint>
#include <string>

#include "../core/text.hpp"
#include "../os/environment.hpp"
#include "../os/process.hpp"
#include "../os/processor.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Holds the process id, which an exec keeps, so that a child does not take the mark for its own.
inline constexpr const char* relaunch_mark = "REINS_RELAUNCHED";

/// The pauses in a millisecond, as the first run timed them.
inline constexpr const char* relaunch_pauses = "REINS_RELAUNCH_PAUSES";

inline bool was_relaunched() { return get_variable(relaunch_mark) == std::to_string(process_id()); }

inline variable pauses_variable(const processor_speed& speed) {
  return {relaunch_pauses,
          std::to_string(static_cast<std::int64_t>(speed.pauses_per_microsecond * 1000))};
}

/// A second timing can differ severalfold, on a core of another kind or clock. So a new run goes by
/// the one that chose its spin, and does not fault what it was given.
inline processor_speed speed_for_spins() {
  processor_speed speed = measure_processor();
  const std::int64_t given = parse_integer(get_variable(relaunch_pauses).value_or("")).value_or(0);
  if (given > 0 && was_relaunched())
    speed.pauses_per_microsecond = static_cast<double>(given) / 1000;
  return speed;
}

}  // namespace detail
REINS_NAMESPACE_END
