// The policy contract.
//
// A policy is a small movable value with at least one of these members. `limits` takes a copy, so
// they need not be const. It finishes each step for every policy before it starts the next.
//
//   void declare(plan&);                      Records the request, or throws. Changes nothing else.
//   void check(const plan&);                  Sees every request. Throws if its own is impossible.
//   void adjust(before::X, plan&, context&);  Changes the plan after seeing the other requests.
//   void apply(stage::X, context&);           Acts, registers an undo, reports what it read back.
//
// `adjust` and `apply` have one overload for each point or stage in stages.hpp that they use.
// A std::optional or std::variant of policies is a policy.
#pragma once

#include <optional>
#include <variant>

#include "../detail/core/policy_calls.hpp"
#include "context.hpp"
#include "plan.hpp"
#include "stages.hpp"

REINS_NAMESPACE_BEGIN

template <class T>
inline constexpr bool is_policy =
    (detail::takes_part_in_any<T, detail::declaring, detail::checking> || detail::adjusts<T> ||
     detail::applies<T>) &&
    !detail::has_unusable_member<T>;

template <class T>
inline constexpr bool is_policy<std::optional<T>> = is_policy<T>;

template <class... T>
inline constexpr bool is_policy<std::variant<T...>> = (is_policy<T> && ...);

REINS_NAMESPACE_END
