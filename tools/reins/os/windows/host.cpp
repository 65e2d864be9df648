#include "os/host.hpp"

#include <fcntl.h>
#include <io.h>

#include <cstdlib>
#include <iostream>
#include <optional>
#include <streambuf>
#include <utility>

#include "os/windows/command_line.hpp"
#include "os/windows/win32.hpp"

namespace cli {
namespace {

/// Takes UTF-8 in whole characters. A console gets UTF-16, so that its code page, which the program
/// under `reins run` shares, need not change. A file or a pipe gets the bytes.
class standard_stream : public std::streambuf {
 public:
  explicit standard_stream(DWORD which) : handle_(::GetStdHandle(which)) {}

 protected:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    DWORD written = 0;
    if (DWORD mode = 0; ::GetConsoleMode(handle_, &mode) == 0) {
      ::WriteFile(handle_, bytes, static_cast<DWORD>(count), &written, nullptr);
      return written;
    }
    const std::wstring text = wide({bytes, static_cast<std::size_t>(count)});
    ::WriteConsoleW(handle_, text.data(), static_cast<DWORD>(text.size()), &written, nullptr);
    return written == text.size() ? count : 0;
  }

  int_type overflow(int_type letter) override {
    if (letter == traits_type::eof()) return traits_type::not_eof(letter);
    const char byte = traits_type::to_char_type(letter);
    return xsputn(&byte, 1) == 1 ? letter : traits_type::eof();
  }

 private:
  HANDLE handle_;
};

/// The console's original mode, if it has been changed.
std::optional<DWORD>& first_console_mode() {
  static std::optional<DWORD> mode;
  return mode;
}

}  // namespace

// argv is not used, because it loses characters outside the system's code page.
std::vector<std::string> start_up(int /*argc*/, char** /*argv*/) {
  static standard_stream output{STD_OUTPUT_HANDLE};
  static standard_stream errors{STD_ERROR_HANDLE};
  std::cout.rdbuf(&output);
  std::cerr.rdbuf(&errors);
  if (const int input = ::_fileno(stdin); input >= 0) ::_setmode(input, _O_BINARY);

  std::vector<std::string> words;
  for (line_word& word : words_of_line(::GetCommandLineW())) words.push_back(std::move(word.text));
  if (!words.empty()) words.erase(words.begin());
  return words;
}

void exit_now(int status) {
  if (const std::optional<DWORD> mode = first_console_mode()) {
    ::SetConsoleMode(::GetStdHandle(STD_OUTPUT_HANDLE), *mode);
  }
  // Even ExitProcess would run each DLL's clean-up.
  ::TerminateProcess(::GetCurrentProcess(), static_cast<UINT>(status));
  std::abort();
}

std::FILE* open_to_read(const std::string& path) {
  return ::_wfopen(native_path(path).c_str(), L"rb");
}

bool output_is_terminal() {
  HANDLE console = ::GetStdHandle(STD_OUTPUT_HANDLE);
  DWORD mode = 0;
  if (::GetConsoleMode(console, &mode) == 0) return false;
  const DWORD wanted = mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING;
  if (mode == wanted) return true;
  first_console_mode() = mode;
  return ::SetConsoleMode(console, wanted) != 0;
}

// Windows has no wcwidth. Characters of two bytes in UTF-8 are never wide.
std::size_t cells_of(std::string_view character) { return character.size() == 2 ? 1 : 2; }

}  // namespace cli
