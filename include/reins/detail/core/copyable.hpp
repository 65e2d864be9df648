// Lets a std::function hold a user's callback that is move-only.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

template <class Callback>
auto copyable(Callback callback) {
  // Not is_copy_constructible, which is true of a std::vector of move-only values.
  if constexpr (std::is_trivially_copy_constructible_v<Callback>) {
    return callback;
  } else {
    return [shared = std::make_shared<Callback>(std::move(callback))](auto&&... arguments) {
      return (*shared)(arguments...);
    };
  }
}

}  // namespace detail
REINS_NAMESPACE_END
