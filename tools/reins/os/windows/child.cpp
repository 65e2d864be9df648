#include "os/windows/child.hpp"

#include <optional>
#include <reins/detail/core/text.hpp>
#include <reins/detail/os/affinity.hpp>

#include "run/program.hpp"

namespace cli {
namespace {

using job_limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION;

/// The limits of `job`, or if it is null, of the job that this process is in.
job_limits limits_of(HANDLE job) {
  job_limits limits{};
  ::QueryInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits,
                              nullptr);
  return limits;
}

bool set_limits(HANDLE job, job_limits limits) {
  return ::SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits,
                                   sizeof limits) != 0;
}

std::string why_not_started(DWORD error) {
  constexpr DWORD needs_elevation = 740;  // ERROR_ELEVATION_REQUIRED, which MinGW lacks
  switch (error) {
    case ERROR_BAD_EXE_FORMAT:
    case ERROR_BAD_FORMAT:
    case ERROR_EXE_MACHINE_TYPE_MISMATCH:
      return "it is no program for this machine: put its interpreter, such as python, before it";
    case needs_elevation:
      return "it needs an administrator: start reins run as one";
    default:
      return error_text(error);
  }
}

}  // namespace

owned_handle make_job() {
  // A program can read only its innermost job's limits, so the outer memory limits are copied.
  job_limits limits = limits_of(nullptr);
  DWORD& flags = limits.BasicLimitInformation.LimitFlags;
  flags &= JOB_OBJECT_LIMIT_JOB_MEMORY | JOB_OBJECT_LIMIT_PROCESS_MEMORY;
  flags |= JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
  owned_handle job{::CreateJobObjectW(nullptr, nullptr)};
  if (job && !set_limits(job.get(), limits)) job.reset();
  return job;
}

void release_job(const owned_handle& job) {
  job_limits limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
  set_limits(job.get(), limits);
}

void refuse_batch_file(const std::string& path) {
  // Check the name as CreateProcessW sees it, without trailing dots and spaces.
  const std::string name = reins::detail::lower(narrow(native_path(path)));
  const std::string extension = name.substr(name.size() < 4 ? 0 : name.size() - 4);
  if (extension != ".bat" && extension != ".cmd") return;
  throw cannot_execute::refusal(path,
                                "it is a batch file, and cmd.exe would read its arguments again: "
                                "name the program that it starts, or put cmd /c before it");
}

suspended_program start_suspended(const std::string& path, std::wstring line,
                                  STARTUPINFOW streams) {
  namespace os = reins::detail;
  refuse_batch_file(path);
  // Without this flag, Windows may start the program in another processor group. The flag also
  // confines it to one group, so it is used only for a narrowed affinity.
  const std::optional<os::cpu_set> cpus = os::get_affinity(os::calling_thread);
  const DWORD placed = cpus && cpus->size() < os::online_cpus() ? INHERIT_PARENT_AFFINITY : 0;
  streams.cb = sizeof streams;
  streams.dwFlags |= STARTF_USESTDHANDLES;
  for (HANDLE stream : {streams.hStdInput, streams.hStdOutput, streams.hStdError}) {
    ::SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  }
  PROCESS_INFORMATION made{};
  if (::CreateProcessW(native_path(path).c_str(), line.data(), nullptr, nullptr, TRUE,
                       CREATE_SUSPENDED | placed, nullptr, nullptr, &streams, &made) == 0) {
    throw cannot_execute::refusal(path, why_not_started(::GetLastError()));
  }
  return {owned_handle{made.hProcess}, owned_handle{made.hThread}};
}

}  // namespace cli
