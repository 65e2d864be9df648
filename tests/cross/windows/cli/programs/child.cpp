// A program for `reins run` to start. It knows nothing of reins. CHILD names what it does, so that
// its arguments can be anything.

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <string_view>

namespace {

/// A line, in hexadecimal UTF-16, which keeps even half a surrogate pair.
void print_text(const char* label, std::wstring_view text) {
  std::printf("%s ", label);
  for (const wchar_t unit : text) std::printf("%04x", static_cast<unsigned>(unit));
  std::printf("\n");
}

void describe(int argc, wchar_t** argv) {
  wchar_t path[MAX_PATH];
  print_text("path", {path, ::GetModuleFileNameW(nullptr, path, MAX_PATH)});
  print_text("line", ::GetCommandLineW());
  for (int i = 0; i < argc; ++i) print_text("word", argv[i]);
  for (const wchar_t* at = ::GetEnvironmentStringsW(); *at != 0; at += std::wcslen(at) + 1) {
    print_text("variable", at);
  }
  DWORD_PTR own = 0;
  DWORD_PTR machine = 0;
  ::GetProcessAffinityMask(::GetCurrentProcess(), &own, &machine);
  std::printf("mask %llx\n", own);
}

/// Prints how many threads did a part of the loop.
DWORD WINAPI run_loop(void* /*nothing*/) {
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
#pragma omp for schedule(static)
  for (int i = 0; i < 4096; ++i) threads = 1;
  std::printf("%d\n", threads);
  return 0;
}

DWORD WINAPI spin(void* /*nothing*/) {
  for (const ULONGLONG start = ::GetTickCount64(); ::GetTickCount64() - start < 120'000;) {
  }
  return 0;
}

void start_spinning(const wchar_t* name) {
  const auto name_thread =
      reinterpret_cast<HRESULT(WINAPI*)(HANDLE, const wchar_t*)>(reinterpret_cast<void (*)()>(
          ::GetProcAddress(::GetModuleHandleW(L"kernelbase.dll"), "SetThreadDescription")));
  name_thread(::CreateThread(nullptr, 0, spin, nullptr, 0, nullptr), name);
}

HANDLE start_another(const wchar_t* task) {
  ::SetEnvironmentVariableW(L"CHILD", task);
  STARTUPINFOW streams{};
  ::GetStartupInfoW(&streams);
  PROCESS_INFORMATION made{};
  ::CreateProcessW(nullptr, ::_wcsdup(::GetCommandLineW()), nullptr, nullptr, TRUE, 0, nullptr,
                   nullptr, &streams, &made);
  return made.hProcess;
}

/// It takes its time, as one that saves a checkpoint does.
BOOL WINAPI end_slowly(DWORD event) {
  ::Sleep(300);
  std::printf("saved after event %lu\n", event);
  ::ExitProcess(7);
}

void say_ready() { std::printf("ready %lu\n", ::GetCurrentProcessId()); }

}  // namespace

int wmain(int argc, wchar_t** argv) {
  for (const int file : {0, 1, 2}) ::_setmode(file, _O_BINARY);
  std::setvbuf(stdout, nullptr, _IOFBF, 1U << 16U);
  const wchar_t* const named = ::_wgetenv(L"CHILD");
  const std::wstring_view task = named != nullptr ? named : L"describe";
  if (task == L"describe") {
    describe(argc, argv);
  } else if (task == L"exit") {
    ::ExitProcess(std::wcstoul(argv[1], nullptr, 0));
  } else if (task == L"copy") {
    for (int next = 0; (next = std::getchar()) != EOF;) std::putchar(next);
    std::fputs("errors\n", stderr);
  } else if (task == L"loop") {
    run_loop(nullptr);
    ::WaitForSingleObject(::CreateThread(nullptr, 0, run_loop, nullptr, 0, nullptr), INFINITE);
  } else if (task == L"start") {
    ::WaitForSingleObject(start_another(argv[1]), INFINITE);
  } else if (task == L"leave") {
    start_another(argv[1]);
  } else {
    // These last until their input ends, or for "sleep" and "save" two minutes.
    if (task == L"save") ::SetConsoleCtrlHandler(end_slowly, TRUE);
    for (int i = 1; task == L"spin" && i < argc; ++i) start_spinning(argv[i]);
    say_ready();
    std::fflush(stdout);
    if (task == L"sleep" || task == L"save") ::Sleep(120'000);
    while (std::getchar() != EOF) {
    }
    std::printf("done\n");
  }
  return 0;
}
