#include "os/capture.hpp"

#include <algorithm>
#include <stdexcept>

#include "os/windows/child.hpp"
#include "os/windows/command_line.hpp"
#include "run/program.hpp"

namespace cli {
namespace {

/// An anonymous pipe does not support waiting with a timeout, so this polls.
std::optional<std::string> read_until(HANDLE pipe, std::string_view last,
                                      std::chrono::milliseconds deadline) {
  const auto end = std::chrono::steady_clock::now() + deadline;
  std::string text;
  while (text.size() < most_captured && text.find(last) == std::string::npos) {
    if (std::chrono::steady_clock::now() >= end) return std::nullopt;
    DWORD size = 0;
    if (::PeekNamedPipe(pipe, nullptr, 0, nullptr, &size, nullptr) == 0) break;
    if (size == 0) {
      ::Sleep(5);
      continue;
    }
    char block[16384];
    if (::ReadFile(pipe, block, std::min<DWORD>(size, sizeof block), &size, nullptr) == 0) break;
    text.append(block, size);
  }
  return text;
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): on Linux they are changed
std::optional<std::string> capture(std::vector<std::string> words, std::string_view last,
                                   std::chrono::milliseconds deadline) {
  STARTUPINFOW streams{};
  HANDLE readable = nullptr;
  const owned_handle job = make_job();
  if (!job || ::CreatePipe(&readable, &streams.hStdOutput, nullptr, 0) == 0) {
    throw std::runtime_error("cannot start Python: " + error_text(::GetLastError()));
  }
  const owned_handle pipe{readable};
  owned_handle writable{streams.hStdOutput};
  const owned_handle nothing{::CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                           nullptr, OPEN_EXISTING, 0, nullptr)};
  streams.hStdInput = nothing.get();
  streams.hStdError = writable.get();
  try {
    const suspended_program program = start_suspended(words[0], line_of_words(words), streams);
    writable.reset();
    ::AssignProcessToJobObject(job.get(), program.process.get());
    ::ResumeThread(program.thread.get());
    std::optional<std::string> text = read_until(pipe.get(), last, deadline);
    ::TerminateProcess(program.process.get(), 1);  // In case joining the job failed.
    return text;
  } catch (const cannot_execute& error) {
    return error.cause();
  }
}

}  // namespace cli
