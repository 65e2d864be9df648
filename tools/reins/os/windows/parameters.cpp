// Reads another process's command line, environment and working folder from its memory.

#include <cerrno>
#include <cstddef>
#include <reins/detail/os/environment.hpp>

#include "os/windows/command_line.hpp"
#include "os/windows/win32.hpp"
#include "top/processes.hpp"
// This needs windows.h first.
#include <winternl.h>

namespace cli {
namespace {

/// The start of RTL_USER_PROCESS_PARAMETERS, of which Microsoft's header names only two fields.
struct parameters_record {
  ULONG sizes_and_flags[4];
  HANDLE console_and_streams[5];
  UNICODE_STRING folder;
  HANDLE folder_handle;
  UNICODE_STRING library_path;
  UNICODE_STRING image;
  UNICODE_STRING line;
  const char* variables;
};
static_assert(offsetof(parameters_record, line) ==
              offsetof(RTL_USER_PROCESS_PARAMETERS, CommandLine));

/// Every value is empty for a process that has ended or that this user may not read.
class process_parameters {
 public:
  explicit process_parameters(int id)
      : process_(::OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE,
                               static_cast<DWORD>(id))) {
    PROCESS_BASIC_INFORMATION basics{};
    PEB block{};
    const bool found = process_ &&
                       ::NtQueryInformationProcess(process_.get(), ProcessBasicInformation, &basics,
                                                   sizeof basics, nullptr) >= 0 &&
                       copy(basics.PebBaseAddress, &block, sizeof block) &&
                       copy(block.ProcessParameters, &record_, sizeof record_);
    if (!found) record_ = {};
  }

  [[nodiscard]] std::wstring line() const { return text(record_.line.Buffer, record_.line.Length); }

  /// The working folder, with a trailing backslash.
  [[nodiscard]] std::wstring folder() const {
    return text(record_.folder.Buffer, record_.folder.Length);
  }

  /// The block ends in two nulls. It is read a page at a time, because the next page may be
  /// unmapped.
  [[nodiscard]] std::optional<std::wstring> variables() const {
    constexpr std::size_t page = 4096;
    constexpr std::size_t most = std::size_t{1} << 22U;
    std::wstring all;
    for (const char* at = record_.variables; all.size() < most;) {
      const std::size_t size = page - reinterpret_cast<ULONG_PTR>(at) % page;
      const std::wstring more = text(at, size);
      if (more.empty()) break;
      const std::size_t searched = all.empty() ? 0 : all.size() - 1;
      const std::size_t end = all.append(more).find(L"\0\0", searched, 2);
      if (end != std::wstring::npos) return all.substr(0, end + 1);
      at += size;
    }
    return std::nullopt;
  }

 private:
  bool copy(const void* theirs, void* own, std::size_t bytes) const {
    return ::ReadProcessMemory(process_.get(), theirs, own, bytes, nullptr) != 0;
  }

  [[nodiscard]] std::wstring text(const void* theirs, std::size_t bytes) const {
    std::wstring own(bytes / sizeof(wchar_t), L'\0');
    return copy(theirs, own.data(), own.size() * sizeof(wchar_t)) ? own : L"";
  }

  owned_handle process_;
  parameters_record record_{};
};

}  // namespace

std::vector<std::string> command_of(int process) {
  std::vector<std::string> words;
  for (const line_word& word : words_of_line(process_parameters{process}.line())) {
    words.push_back(word.text);
  }
  return words;
}

reins::detail::file_contents variables_of(int process) {
  const std::optional<std::wstring> all = process_parameters{process}.variables();
  if (!all) return {{}, EACCES};
  return {reins::detail::variables_in((*all + L'\0').c_str())};
}

std::string path_from_root_of(int /*process*/, const std::string& path) { return path; }

std::string path_from_folder_of(int process, const std::string& path) {
  const bool relative = path[0] != '\\' && path[0] != '/' && path.find(':') == std::string::npos;
  return relative ? narrow(process_parameters{process}.folder()) + path : path;
}

}  // namespace cli
