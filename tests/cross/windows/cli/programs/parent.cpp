// Does what only a Windows process can. It starts the command line in LINE, in a console of its
// own, and obeys the letters on its input. At their end it prints the whole exit status. With
// ON_CONSOLE set, the command's streams are that console.

#include <windows.h>

#include <cstdio>
#include <cstdlib>

namespace {

HANDLE open_console(const wchar_t* side) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  return ::CreateFileW(side, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                       &inherited, OPEN_EXISTING, 0, nullptr);
}

HANDLE start(const wchar_t* line, DWORD flags, HANDLE input, HANDLE output) {
  STARTUPINFOW streams{};
  streams.cb = sizeof streams;
  streams.dwFlags = STARTF_USESTDHANDLES;
  streams.hStdInput = input;
  streams.hStdOutput = streams.hStdError = output;
  PROCESS_INFORMATION made{};
  if (::CreateProcessW(nullptr, ::_wcsdup(line), nullptr, nullptr, TRUE, flags, nullptr, nullptr,
                       &streams, &made) == 0) {
    std::printf("error %lu\n", ::GetLastError());
    std::exit(1);
  }
  return made.hProcess;
}

DWORD status_of(HANDLE process) {
  DWORD status = 0;
  ::WaitForSingleObject(process, INFINITE);
  ::GetExitCodeProcess(process, &status);
  return status;
}

/// The two modes, the code page, and the cells in hexadecimal UTF-16.
void print_console(HANDLE keys, HANDLE screen) {
  DWORD modes[2] = {};
  ::GetConsoleMode(keys, &modes[0]);
  ::GetConsoleMode(screen, &modes[1]);
  std::printf("%lu %lu %u ", modes[0], modes[1], ::GetConsoleOutputCP());
  wchar_t cells[80 * 25];
  DWORD count = 0;
  ::ReadConsoleOutputCharacterW(screen, cells, ARRAYSIZE(cells), {0, 0}, &count);
  for (DWORD i = 0; i < count; ++i) std::printf("%04x", static_cast<unsigned>(cells[i]));
  std::printf("\n");
  std::fflush(stdout);
}

void press(HANDLE keys, wchar_t letter) {
  INPUT_RECORD record{KEY_EVENT, {}};
  record.Event.KeyEvent = {TRUE, 1, 0, 0, {letter}, 0};
  DWORD count = 0;
  ::WriteConsoleInputW(keys, &record, 1, &count);
}

BOOL WINAPI stay(DWORD /*event*/) { return TRUE; }

}  // namespace

int main() {
  HANDLE output = ::GetStdHandle(STD_OUTPUT_HANDLE);
  if (std::getenv("HAS_CONSOLE") == nullptr) {
    ::SetEnvironmentVariableW(L"HAS_CONSOLE", L"1");
    return static_cast<int>(status_of(
        start(::GetCommandLineW(), CREATE_NO_WINDOW, ::GetStdHandle(STD_INPUT_HANDLE), output)));
  }
  ::SetConsoleCtrlHandler(stay, TRUE);
  HANDLE keys = open_console(L"CONIN$");
  HANDLE screen = open_console(L"CONOUT$");
  print_console(keys, screen);
  HANDLE process =
      start(::_wgetenv(L"LINE"), 0, keys, std::getenv("ON_CONSOLE") != nullptr ? screen : output);
  for (int letter = 0; (letter = std::getchar()) != EOF;) {
    if (letter == 'c') ::GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
    if (letter == 'k') ::TerminateProcess(process, 9);
    if (letter == 'q') press(keys, L'q');
    if (letter == 's') print_console(keys, screen);
    if (letter == 'w') status_of(process);
  }
  std::printf("status %lx\n", status_of(process));
  return 0;
}
