// The wait policy of the living `limits`, for reins' own waits. It is kept in the environment,
// which every shared object and child process can read.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "../core/error.hpp"
#include "../core/wait.hpp"
#include "../detail/core/text.hpp"
#include "../detail/os/environment.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* wait_variable = "REINS_WAIT";

inline std::string wait_value(const wait_setting& wait) {
  if (wait.mode != wait_mode::adaptive) return wait.mode == wait_mode::spin ? "spin" : "sleep";
  if (wait.spin == adaptive_wait::default_spin) return "adaptive";
  return "adaptive:" + std::to_string(wait.spin.count());
}

/// No value if none is set. Throws invalid_request if the variable names no policy.
inline std::optional<wait_setting> wait_in_force() {
  constexpr std::string_view with_spin = "adaptive:";
  const std::string value = get_variable(wait_variable).value_or("");
  const std::string name = lower(trim_value(value));
  if (name.empty()) return std::nullopt;
  if (name == "adaptive") return adaptive_wait{}.setting();
  if (name == "spin") return spin_wait::setting();
  if (name == "sleep") return sleep_wait::setting();
  if (starts_with(name, with_spin)) {
    const std::int64_t spin = parse_integer(name.substr(with_spin.size())).value_or(-1);
    if (spin >= 0) return adaptive_wait{std::chrono::microseconds(spin)}.setting();
  }
  throw invalid_request(std::string(wait_variable) + " is " + quote(value) +
                        ": set it to adaptive, adaptive:MICROSECONDS, spin or sleep, or unset it");
}

}  // namespace detail

/// For a thread_pool: the wait policy of the living `limits` or of REINS_WAIT, or else
/// adaptive_wait.
struct inherited_wait {
  [[nodiscard]] static wait_setting setting() {
    return detail::wait_in_force().value_or(adaptive_wait{}.setting());
  }
};

REINS_NAMESPACE_END
