// Small files and folders.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <cerrno>
#include <cstddef>
#include <string>
#include <vector>

#include "../file_contents.hpp"
#include "open_file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline file_contents read_file(const std::string& path) {
  const win32::open_file file(path, win32::to_read);
  if (!file) return {{}, win32::errno_of(file.error())};
  if (file.is_folder()) return {{}, EISDIR};
  if (file.size() > file_contents::ceiling) return {{}, EFBIG};
  return {file.read(0, static_cast<std::size_t>(file.size())), 0};
}

inline std::string absolute_path(const std::string& path) {
  return win32::portable_path(win32::native_path(path));
}

inline bool file_exists(const std::string& path) {
  return static_cast<bool>(win32::open_file(path, 0));
}

inline std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  if (path.empty()) return names;
  win32::found_file found{};
  const struct search {
    win32::handle handle;
    ~search() { win32::api().find_close(handle); }
  } listing{win32::api().find_first(win32::native_path(path + "/*").c_str(), &found)};
  if (found.name[0] == L'\0') return names;
  do {
    names.push_back(win32::narrow(found.name));
  } while (win32::api().find_next(listing.handle, &found) != 0);
  return names;
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
