// The exception for a GPU that does not work.
#pragma once

#include <stdexcept>
#include <string>

#include "../core/config.hpp"

REINS_NAMESPACE_BEGIN

/// A GPU was needed, and the driver is missing or a call to it failed.
class gpu_error : public std::runtime_error {
 public:
  gpu_error(const std::string& cause, int code)
      : std::runtime_error("reins: " + cause), code_(code) {}

  /// The driver's CUresult, or 0 where there is no driver.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

REINS_NAMESPACE_END
