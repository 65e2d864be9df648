#include "os/host.hpp"

#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "os/linux/preload.hpp"
#include "run/program.hpp"

namespace cli {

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
