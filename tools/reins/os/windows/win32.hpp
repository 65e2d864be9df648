// windows.h, and helpers for the files in this folder.
#pragma once

#include <windows.h>

#include <iterator>
#include <memory>
#include <reins/detail/os/windows/text.hpp>
#include <string>

namespace cli {

using reins::detail::win32::narrow;
using reins::detail::win32::native_path;
using reins::detail::win32::wide;

struct handle_closer {
  void operator()(HANDLE handle) const { ::CloseHandle(handle); }
};
using owned_handle = std::unique_ptr<void, handle_closer>;

/// The error's message in UTF-8. std::system_category would use the system's code page.
[[nodiscard]] inline std::string error_text(DWORD error) {
  wchar_t text[512];
  const DWORD size = ::FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, error, 0, text, static_cast<DWORD>(std::size(text)), nullptr);
  return narrow({text, size}) + "(error " + std::to_string(error) + ')';
}

}  // namespace cli
