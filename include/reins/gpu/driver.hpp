// Which CUDA driver this process would use.
#pragma once

#include <string>

#include "../detail/core/version.hpp"
#include "../detail/driver/loader.hpp"
#include "error.hpp"

REINS_NAMESPACE_BEGIN

enum class driver_state {
  missing,
  stub,  ///< The toolkit's placeholder for linking, which runs nothing.
  /// The driver is present. It gives this same answer before CUDA starts, after a start that found
  /// no GPU, and in a child that was forked after CUDA started.
  not_known_to_be_started,
  started,
};

struct driver_info {
  driver_state state = driver_state::missing;
  std::string path{};     ///< The file that the loader chose, with links followed.
  int cuda_version = 0;   ///< The newest CUDA that it runs, as 12040 for 12.4. 0 is unknown.
  std::string problem{};  ///< The loader's message, if the driver is missing.

  [[nodiscard]] bool usable() const {
    return state != driver_state::missing && state != driver_state::stub;
  }

  [[nodiscard]] std::string text() const {
    if (state == driver_state::missing) return "no CUDA driver (" + problem + ')';
    if (state == driver_state::stub) return "the toolkit's stub, not a driver (" + path + ')';
    const std::string cuda = detail::cuda_number_text(cuda_version);
    if (cuda.empty()) return "a CUDA driver of unknown version (" + path + ')';
    return "a driver for CUDA " + cuda + " (" + path + ')';
  }
};

/// Loads the driver, if there is one, without starting CUDA. Thread-safe.
[[nodiscard]] inline driver_info find_driver() {
  const auto library = detail::shared_library::open(detail::cuda_driver_file);
  if (!library) return {driver_state::missing, {}, 0, library.error()};
  driver_info found{driver_state::not_known_to_be_started, library.path()};
  if (detail::open_driver()->driver_version(&found.cuda_version) == detail::cu::stub_library) {
    return {driver_state::stub, found.path};
  }
  if (detail::started_driver() != nullptr) found.state = driver_state::started;
  return found;
}

REINS_NAMESPACE_END
