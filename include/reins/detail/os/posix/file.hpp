// Reads small files, such as those in /proc and /sys, and lists folders.
#pragma once

#include "../platform.hpp"

#if REINS_OS_POSIX

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <string>
#include <vector>

#include "../file_contents.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline file_contents read_file(const std::string& path) {
  // O_NONBLOCK and the size limit prevent a hang if the path is a pipe or a device.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return {{}, errno};
  const struct closer {
    int descriptor;
    ~closer() { ::close(descriptor); }
  } close_at_exit{descriptor};

  std::string text;
  char block[4096];
  while (text.size() <= file_contents::ceiling) {
    const ssize_t size = ::read(descriptor, block, sizeof block);
    if (size == 0) return {text, 0};
    if (size < 0 && errno != EINTR) return {{}, errno};
    if (size > 0) text.append(block, static_cast<std::size_t>(size));
  }
  return {{}, EFBIG};
}

/// Prefixes the current folder, so that the path names the same file after a chdir.
inline std::string absolute_path(const std::string& path) {
  char current[4096];
  if (path[0] == '/' || ::getcwd(current, sizeof current) == nullptr) return path;
  return current + ('/' + path);
}

/// False for a dangling link.
inline bool file_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

/// The names in a folder, including "." and "..". Empty if the folder cannot be read.
inline std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  DIR* const folder = ::opendir(path.c_str());
  if (folder == nullptr) return names;
  const struct closer {
    DIR* folder;
    ~closer() { ::closedir(folder); }
  } close_at_exit{folder};
  while (const dirent* entry = ::readdir(folder)) names.emplace_back(entry->d_name);
  return names;
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
