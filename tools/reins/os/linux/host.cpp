#include "os/host.hpp"

#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>
#include <iterator>
#include <reins/detail/cpu/placement.hpp>

#include "run/program.hpp"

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

/// A runtime in LD_PRELOAD can bind this process to one core, and the program would inherit that.
/// If one is loaded, this executes the process again without LD_PRELOAD, and the new process
/// restores the variable.
void restart_without_preloaded_runtimes(char** argv) {
  if (rename_variable(set_aside, preload) || !os::get_variable(preload) || !has_runtime()) return;
  // Undo the binding that GNU OpenMP applies before `main`.
  if (const auto cpus = os::inherited_affinity()) os::set_affinity(os::calling_thread, *cpus);
  rename_variable(preload, set_aside);
  ::execv("/proc/self/exe", argv);
  rename_variable(set_aside, preload);
}

}  // namespace

std::vector<std::string> start_up(int argc, char** argv) {
  if (argc > 1 && argv[1] == run_command) restart_without_preloaded_runtimes(argv);
  return {argv + std::min(argc, 1), argv + argc};
}

void exit_now(int status) { std::_Exit(status); }

std::FILE* open_to_read(const std::string& path) { return std::fopen(path.c_str(), "rb"); }

bool output_is_terminal() { return ::isatty(STDOUT_FILENO) != 0; }

std::size_t cells_of(std::string_view character) {
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return 2;
  const locale_t before = ::uselocale(utf8);
  wchar_t wide = 0;
  const int count =
      std::mbtowc(&wide, character.data(), character.size()) > 0 ? ::wcwidth(wide) : -1;
  ::uselocale(before);
  return count < 0 ? 2 : static_cast<std::size_t>(count);
}

}  // namespace cli
