// Windows has no exec, so this process stays as the program's parent and waits for it.

#include <iostream>
#include <reins/cpu/threads.hpp>
#include <reins/detail/os/cpu_quota.hpp>
#include <string_view>

#include "os/host.hpp"
#include "os/windows/child.hpp"
#include "os/windows/command_line.hpp"
#include "run/program.hpp"

namespace cli {
namespace {

/// The program shares the console, so it receives each event itself.
BOOL WINAPI leave_to_the_program(DWORD event) {
  // For other events, returning ends this process and its job before the program can clean up.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) ::Sleep(INFINITE);
  return TRUE;
}

/// Passes the arguments on as they were typed, because programs such as cmd.exe parse them
/// differently.
std::wstring line_for(const std::vector<std::string>& words) {
  const std::wstring_view own = ::GetCommandLineW();
  const std::vector<line_word> all = words_of_line(own);
  return line_of_words({words[0]}).append(own.substr(all.at(all.size() - words.size()).end));
}

STARTUPINFOW own_streams() {
  STARTUPINFOW own{};
  ::GetStartupInfoW(&own);
  STARTUPINFOW given{};
  given.hStdInput = ::GetStdHandle(STD_INPUT_HANDLE);
  given.hStdOutput = ::GetStdHandle(STD_OUTPUT_HANDLE);
  given.hStdError = ::GetStdHandle(STD_ERROR_HANDLE);
  // The C runtime's table of open files.
  given.cbReserved2 = own.cbReserved2;
  given.lpReserved2 = own.lpReserved2;
  return given;
}

/// This process joins the job itself, so that the program is in it from the start.
owned_handle join_new_job() {
  namespace os = reins::detail;
  std::string obstacle = "one would hide the CPU limit of the job that it is in";
  if (os::job_cpus() == 0 || os::get_variable(os::ceiling_variable)) {
    owned_handle job = make_job();
    if (job && ::AssignProcessToJobObject(job.get(), ::GetCurrentProcess()) != 0) return job;
    obstacle = error_text(::GetLastError());
  }
  std::cerr << "reins: the program will go on if reins is killed, since it gets no job object: " +
                   obstacle + '\n';
  return {};
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): on Linux they are changed
void execute(const std::string& path, std::vector<std::string> words) {
  // Static, because closing the job during unwinding would kill this process before it reports the
  // error.
  static const owned_handle job = join_new_job();
  const suspended_program program = start_suspended(path, line_for(words), own_streams());
  // Until here, Ctrl-C ends both processes. A null handler would ignore it too, but the program
  // would inherit that.
  ::SetConsoleCtrlHandler(leave_to_the_program, TRUE);
  ::ResumeThread(program.thread.get());
  ::WaitForSingleObject(program.process.get(), INFINITE);

  DWORD status = 1;
  ::GetExitCodeProcess(program.process.get(), &status);
  // Processes that the program left running continue, as they would without reins.
  if (job) release_job(job);
  exit_now(static_cast<int>(status));
}

}  // namespace cli
