// Runs a long wait with OpenMP's workers asleep.
#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "../detail/cpu/parking.hpp"

REINS_NAMESPACE_BEGIN

/// Calls `wait` on this thread while this thread's OpenMP workers sleep. Returns what `wait`
/// returns, or throws what it throws. It works without `limits`, a relaunch or any variable.
///
/// The workers must be woken afterwards, so use it for waits longer than about a millisecond.
/// OpenMP work inside `wait` runs serially. Do not fork or cancel the thread inside `wait`.
template <class Wait>
decltype(auto) idle(Wait&& wait) {
  using result = decltype(std::forward<Wait>(wait)());
  if constexpr (std::is_void_v<result>) {
    detail::call_parked([&] { std::forward<Wait>(wait)(); });
  } else if constexpr (std::is_reference_v<result>) {
    std::remove_reference_t<result>* target = nullptr;
    detail::call_parked([&] {
      auto&& reference = std::forward<Wait>(wait)();
      target = std::addressof(reference);
    });
    return static_cast<result>(*target);
  } else {
    std::optional<std::remove_cv_t<result>> value;
    detail::call_parked([&] { value.emplace(std::forward<Wait>(wait)()); });
    return std::remove_cv_t<result>(std::move(*value));
  }
}

REINS_NAMESPACE_END
