// Facts about other processes, and identifiers that processes on one machine agree on.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../../core/count.hpp"
#include "../../core/text.hpp"
#include "../file.hpp"
#include "proc_stat.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Whether a process was stopped by Ctrl-Z or SIGSTOP. A stop by a debugger does not count.
inline bool is_stopped(int id) { return process_field(std::to_string(id), 0) == "T"; }

/// The ids of this process's visible ancestors, starting with its parent.
inline std::vector<int> ancestors() {
  constexpr std::size_t deepest = 256;
  std::vector<int> ids;
  for (int id = ::getppid(); id > 0 && ids.size() < deepest;) {
    ids.push_back(id);
    id = parse_count(process_field(std::to_string(id), 1)).value_or(0);
  }
  return ids;
}

/// Whether a process started with this variable and value. False if its environment is unreadable.
inline bool started_with(int id, const std::string& name, std::string_view value) {
  const std::string block = '\0' + read_file("/proc/" + std::to_string(id) + "/environ").text;
  return block.find('\0' + name + '=' + std::string(value) + '\0') != std::string::npos;
}

/// The same for every process under this kernel, in any container, until the next boot.
inline std::string machine_identity() {
  return std::string(trim(read_file("/proc/sys/kernel/random/boot_id").text));
}

/// Identifies a cgroup, whatever path a process sees it under. Empty if the folder is missing.
inline std::string quota_identity(const std::string& folder) {
  struct stat found{};
  if (::stat(folder.c_str(), &found) != 0) return {};
  return std::to_string(found.st_dev) + ':' + std::to_string(found.st_ino);
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
