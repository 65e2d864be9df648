// REINS_WAIT, which holds the wait policy of the current `limits` for reins' own waits. A variable
// is used because every shared object and child process can read it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "../../core/error.hpp"
#include "../../core/wait.hpp"
#include "../core/text.hpp"
#include "../os/environment.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* wait_variable = "REINS_WAIT";

inline std::string wait_value(const wait_setting& wait) {
  if (wait.mode != wait_mode::adaptive) return wait.mode == wait_mode::spin ? "spin" : "sleep";
  if (wait.spin == adaptive_wait::default_spin) return "adaptive";
  return "adaptive:" + std::to_string(wait.spin.count());
}

/// No value if the variable is unset or blank. Throws invalid_request if it names no policy.
inline std::optional<wait_setting> read_wait_variable() {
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
REINS_NAMESPACE_END
