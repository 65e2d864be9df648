// Which system this is.
#pragma once

#include "../core/config.hpp"

#ifndef __linux__
#error "reins supports only Linux so far"
#endif

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* system_name = "linux";

}  // namespace detail
REINS_NAMESPACE_END
