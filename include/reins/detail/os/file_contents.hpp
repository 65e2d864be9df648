// The result of read_file().
#pragma once

#include "platform.hpp"

#include <cerrno>
#include <cstddef>
#include <string>
#include <system_error>

REINS_NAMESPACE_BEGIN
namespace detail {

inline std::string errno_text(int error = errno) { return std::generic_category().message(error); }

struct file_contents {
  /// A longer file is an error.
  static constexpr std::size_t ceiling = std::size_t{64} << 20U;

  std::string text;
  int error = 0;  ///< errno, or 0.

  [[nodiscard]] bool missing() const { return error == ENOENT; }
  [[nodiscard]] std::string reason() const { return errno_text(error); }
};

}  // namespace detail
REINS_NAMESPACE_END
