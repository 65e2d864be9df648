// The types that every system's lock_folder shares.
#pragma once

#include "platform.hpp"

#include <cstddef>
#include <string>
#include <string_view>

REINS_NAMESPACE_BEGIN
namespace detail {

enum class folder_kind {
  /// Created if missing. It must belong to this user, and others must not be able to write to it.
  personal,
  named,  ///< Chosen by the user. It must exist, and may be shared with other users.
};

struct held_file {
  static constexpr std::size_t largest = 16384;
  static constexpr std::string_view prefix = "lease-";

  std::string name;
  std::string text;
  int holder;  ///< The holder's process id, or 0 if it is outside this PID namespace.
};

}  // namespace detail
REINS_NAMESPACE_END
