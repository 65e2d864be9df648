// What a folder of locked files holds, on any system.
#pragma once

#include "platform.hpp"

#include <cstddef>
#include <string>
#include <string_view>

REINS_NAMESPACE_BEGIN
namespace detail {

enum class folder_kind {
  personal,  ///< Created if it is missing. It must be this user's, and closed to others.
  named,
};

struct held_file {
  static constexpr std::size_t largest = 16384;
  static constexpr std::string_view prefix = "lease-";

  std::string name;
  std::string text;
  int holder;  ///< 0 where it is outside this PID namespace.
};

}  // namespace detail
REINS_NAMESPACE_END
