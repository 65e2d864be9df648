#include "os/linux/preload.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <reins/detail/cpu/placement.hpp>

namespace cli {

namespace os = reins::detail;

namespace {

constexpr const char* preload = "LD_PRELOAD";
constexpr const char* set_aside = "REINS_PRELOAD_SET_ASIDE";

/// False if `from` is not set.
bool rename_variable(const char* from, const char* to) {
  const std::optional<std::string> value = os::get_variable(from);
  return value && ::setenv(to, value->c_str(), 1) == 0 && ::unsetenv(from) == 0;
}

bool has_runtime() {
  return std::any_of(
      std::begin(os::runtime_kinds), std::end(os::runtime_kinds),
      [](const os::runtime_kind& kind) { return !os::library::defining(kind.marker).empty(); });
}

}  // namespace

void restart_without_preloaded_runtimes(char** argv) {
  if (rename_variable(set_aside, preload) || !os::get_variable(preload) || !has_runtime()) return;
  // Undo the binding that GNU OpenMP applies before `main`.
  if (const auto cpus = os::inherited_affinity()) os::set_affinity(os::calling_thread, *cpus);
  rename_variable(preload, set_aside);
  ::execv("/proc/self/exe", argv);
  rename_variable(set_aside, preload);
}

}  // namespace cli
