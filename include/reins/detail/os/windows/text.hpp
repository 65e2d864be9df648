// Converts between UTF-8 and Win32's UTF-16, and from Win32 error codes to errno.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <string>
#include <string_view>

#include "../../core/text.hpp"
#include "api.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::win32 {

inline constexpr unsigned utf8_page = 65001;  // CP_UTF8

/// Text that is not UTF-8 is taken to be in the system's code page, as main's arguments are.
inline std::wstring wide(std::string_view text) {
  constexpr dword refuse_malformed = 8;  // MB_ERR_INVALID_CHARS
  std::wstring result(text.size(), L'\0');
  if (text.empty()) return result;
  const auto size = static_cast<int>(text.size());
  const char* const start = text.data();
  int count = api().to_wide(utf8_page, refuse_malformed, start, size, result.data(), size);
  if (count == 0) count = api().to_wide(0, 0, start, size, result.data(), size);
  result.resize(static_cast<std::size_t>(count));
  return result;
}

inline std::string narrow(std::wstring_view text) {
  std::string result(3 * text.size(), '\0');
  if (text.empty()) return result;
  result.resize(static_cast<std::size_t>(
      api().from_wide(utf8_page, 0, text.data(), static_cast<int>(text.size()), result.data(),
                      static_cast<int>(result.size()), nullptr, nullptr)));
  return result;
}

/// Reads a string with `get(buffer, size)`, which returns the length, or at least `size` if the
/// buffer is too small.
template <class Get>
std::wstring read_text(const Get& get) {
  for (std::wstring text(260, L'\0');;) {
    const dword length = get(text.data(), static_cast<dword>(text.size()));
    if (length < text.size()) return text.substr(0, length);
    // Grow only to the requested size: Wine misreads a size above 32,768.
    text.resize(length > text.size() ? length : 2 * text.size());
  }
}

/// Converts to UTF-8 with forward slashes, and removes the long-path prefix.
inline std::string portable_path(std::wstring_view native) {
  std::string path = narrow(native);
  std::replace(path.begin(), path.end(), '\\', '/');
  if (starts_with(path, "//?/UNC/")) return path.erase(2, 6);
  return starts_with(path, "//?/") ? path.substr(4) : path;
}

/// An absolute path with backslashes. A long path gets the prefix that lifts the length limit.
inline std::wstring native_path(std::string_view path) {
  constexpr std::size_t longest_folder = 247;
  const std::wstring given = wide(path);
  std::wstring full = read_text([&](wchar_t* text, dword size) {
    return api().full_path(given.c_str(), size, text, nullptr);
  });
  if (full.size() <= longest_folder || full[2] == L'?' || full[2] == L'.') return full;
  return full[0] == L'\\' ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

inline constexpr dword access_denied = 5;       // ERROR_ACCESS_DENIED
inline constexpr dword sharing_violation = 32;  // ERROR_SHARING_VIOLATION

inline int errno_of(dword error) {
  constexpr struct {
    dword win32;
    int posix;
  } rows[] = {
      {2, ENOENT},  // ERROR_FILE_NOT_FOUND
      {3, ENOENT},  // ERROR_PATH_NOT_FOUND
      {4, EMFILE},  // ERROR_TOO_MANY_OPEN_FILES
      {access_denied, EACCES},
      {8, ENOMEM},  // ERROR_NOT_ENOUGH_MEMORY
      {19, EROFS},  // ERROR_WRITE_PROTECT
      {sharing_violation, EBUSY},
      {80, EEXIST},    // ERROR_FILE_EXISTS
      {87, EINVAL},    // ERROR_INVALID_PARAMETER
      {112, ENOSPC},   // ERROR_DISK_FULL
      {123, ENOENT},   // ERROR_INVALID_NAME
      {183, EEXIST},   // ERROR_ALREADY_EXISTS
      {267, ENOTDIR},  // ERROR_DIRECTORY
  };
  for (const auto& row : rows) {
    if (row.win32 == error) return row.posix;
  }
  return EIO;
}

}  // namespace detail::win32
REINS_NAMESPACE_END

#endif
