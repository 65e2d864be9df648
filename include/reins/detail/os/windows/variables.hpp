// Environment variables on Windows.
//
// Win32 keeps the environment that children inherit. Each C runtime in the process keeps a copy,
// which getenv reads. A C runtime passes its changes on to Win32, but never sees changes made
// through Win32. So this code reads Win32's environment, and writes to all of them.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <cerrno>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "api.hpp"
#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline std::optional<std::string> get_variable(const std::string& name) {
  const std::wstring key = win32::wide(name);
  // With no buffer, the call returns the size including the null, so 0 means unset and not empty.
  if (win32::api().get_variable(key.c_str(), nullptr, 0) == 0) return std::nullopt;
  return win32::narrow(win32::read_text([&key](wchar_t* text, win32::dword size) {
    return win32::api().get_variable(key.c_str(), text, size);
  }));
}

/// A C runtime cannot hold an empty value, so getenv then finds no variable. A C runtime that is
/// linked statically into another module is not updated.
inline int put_variable(const std::string& name, const std::optional<std::string>& value) {
  if (name.empty() || name.find('=') != std::string::npos) return EINVAL;
  const std::wstring key = win32::wide(name);
  const std::wstring text = win32::wide(value.value_or(""));
  constexpr std::size_t longest = 32767;  // A longer entry makes a C runtime end the process.
  if (key.size() + text.size() + 1 >= longest) return E2BIG;
  const std::wstring entry = key + L'=' + text;
  if (::_wputenv(entry.c_str()) != 0 && !text.empty()) return ENOMEM;
  for (const wchar_t* runtime :
       {L"ucrtbase.dll", L"ucrtbased.dll", L"msvcrt.dll", L"msvcr120.dll"}) {
    int (*const put)(const wchar_t*) = win32::exported(win32::loaded_module(runtime), "_wputenv");
    if (put != nullptr) put(entry.c_str());
  }
  const bool done = win32::api().set_variable(key.c_str(), value ? text.c_str() : nullptr) != 0;
  return done || !value ? 0 : win32::errno_of(win32::api().last_error());
}

/// Changes only Win32's copy, which children inherit. A C runtime would free a string that getenv
/// has returned.
inline int replace_value(const std::string& name, const std::string& value) {
  const bool done =
      win32::api().set_variable(win32::wide(name).c_str(), win32::wide(value).c_str()) != 0;
  return done ? 0 : win32::errno_of(win32::api().last_error());
}

/// `entries` ends in two nulls. Names are case-insensitive, so they are returned in upper case.
inline std::string variables_in(const wchar_t* entries) {
  std::string block;
  for (const wchar_t* next = entries; next != nullptr && *next != L'\0';) {
    const std::wstring_view native = next;
    next += native.size() + 1;
    if (native[0] == L'=') continue;  // A drive's current folder.
    std::string entry = win32::narrow(native);
    for (char& c : entry) {
      if (c == '=') break;
      if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
    }
    block.append(entry).push_back('\0');
  }
  return block;
}

inline std::string all_variables() {
  const struct copy {
    wchar_t* entries;
    ~copy() { win32::api().free_environment(entries); }
  } taken{win32::api().get_environment()};
  return variables_in(taken.entries);
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
