// Calls the member that a policy has for one step of `limits`, if it has one.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "../../core/context.hpp"
#include "../../core/stages.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

// The steps. Each `call` exists only for a policy that has the member.

struct declaring {
  template <class Policy>
  static auto call(Policy& policy, plan& plan, context&) -> decltype(policy.declare(plan)) {
    return policy.declare(plan);
  }
};

template <class Point>
struct adjusting {
  template <class Policy>
  static auto call(Policy& policy, plan& plan, context& context)
      -> decltype(policy.adjust(Point{}, plan, context)) {
    return policy.adjust(Point{}, plan, context);
  }
};

struct checking {
  template <class Policy>
  static auto call(Policy& policy, const plan& plan, context&) -> decltype(policy.check(plan)) {
    return policy.check(plan);
  }
};

template <class Stage>
struct applying {
  template <class Policy>
  static auto call(Policy& policy, plan&, context& context)
      -> decltype(policy.apply(Stage{}, context)) {
    return policy.apply(Stage{}, context);
  }
};

template <class Step, class Policy, class = void>
inline constexpr bool takes_part = false;

template <class Step, class Policy>
inline constexpr bool
    takes_part<Step, Policy,
               std::void_t<decltype(Step::call(std::declval<Policy&>(), std::declval<plan&>(),
                                               std::declval<context&>()))>> = true;

template <class Policy, class... Steps>
inline constexpr bool takes_part_in_any = (takes_part<Steps, Policy> || ...);

template <class Policy>
inline constexpr bool adjusts =
    takes_part_in_any<Policy, adjusting<before::checks>, adjusting<before::relaunch>,
                      adjusting<before::masks>>;

template <class Policy>
inline constexpr bool applies =
    takes_part_in_any<Policy, applying<stage::relaunch>, applying<stage::masks>,
                      applying<stage::environment>, applying<stage::runtimes>,
                      applying<stage::driver>, applying<stage::memory>, applying<stage::permanent>>;

template <class Policy>
using declare_of = decltype(&Policy::declare);
template <class Policy>
using check_of = decltype(&Policy::check);
template <class Policy>
using apply_of = decltype(&Policy::apply);

template <template <class> class Member, class Policy, class = void>
inline constexpr bool has_member = false;

template <template <class> class Member, class Policy>
inline constexpr bool has_member<Member, Policy, std::void_t<Member<Policy>>> = true;

/// A member with the wrong parameters would otherwise be skipped in silence.
template <class Policy>
inline constexpr bool has_unusable_member =
    (has_member<declare_of, Policy> && !takes_part<declaring, Policy>) ||
    (has_member<check_of, Policy> && !takes_part<checking, Policy>) ||
    (has_member<apply_of, Policy> && !applies<Policy>);

template <class Step, class Policy>
void run_step([[maybe_unused]] Policy& policy, [[maybe_unused]] plan& plan,
              [[maybe_unused]] context& context) {
  if constexpr (takes_part<Step, Policy>) Step::call(policy, plan, context);
}

template <class Step, class Policy>
void run_step(std::optional<Policy>& policy, plan& plan, context& context);

template <class Step, class... Policies>
void run_step(std::variant<Policies...>& policy, plan& plan, context& context) {
  std::visit([&](auto& held) { detail::run_step<Step>(held, plan, context); }, policy);
}

template <class Step, class Policy>
void run_step(std::optional<Policy>& policy, plan& plan, context& context) {
  if (policy) detail::run_step<Step>(*policy, plan, context);
}

}  // namespace detail
REINS_NAMESPACE_END
