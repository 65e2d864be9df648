// reins as a guest inside a host that it does not own, behind a C interface.

#include <exception>
#include <optional>
#include <string>

#include <reins/cpu.hpp>
#include <reins/limits.hpp>

namespace {

std::optional<reins::limits> limits;
std::string answer;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Returns the report as JSON.
const char* guest_start(int threads) {
  limits.emplace(reins::guest{}, reins::cpu_threads{threads});
  answer = limits->report().json();
  return answer.c_str();
}

void guest_stop() { limits.reset(); }

/// What a plug-in should not do. If it ran, the host would start again with a bad option.
const char* guest_try_relaunch() {
  const char* const argv[] = {"false", "--no-such-option", nullptr};
  answer = reins::limits{reins::relaunch{argv}, reins::cpu_threads{1}}.report().json();
  return answer.c_str();
}
}
#pragma GCC visibility pop
