// DLLs that are opened by name at run time.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../../core/text.hpp"
#include "api.hpp"
#include "binary_file.hpp"
#include "file.hpp"
#include "modules.hpp"
#include "text.hpp"
#include "variables.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* cuda_driver_file = "nvcuda.dll";
inline constexpr const char* nvml_file = "nvml.dll";

/// The DLL is never closed, because a GPU driver leaves threads behind.
class shared_library {
 public:
  /// Searches the program's folder, the system folder and PATH. It never searches the current
  /// folder, where anybody could have planted a DLL.
  static shared_library open(const char* name) {
    constexpr win32::dword standard_folders = 0x1000;  // LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
    constexpr win32::dword altered_search_path = 8;    // LOAD_WITH_ALTERED_SEARCH_PATH
    shared_library library;
    if (is_absolute(name)) {
      library.load(win32::native_path(name), altered_search_path, name);
      return library;
    }
    library.load(win32::wide(name), standard_folders, name);
    for (const std::string& path : files_on_path(name)) {
      if (!library) library.load(win32::native_path(path), altered_search_path, path);
    }
    return library;
  }

  /// Whether the system's folder or PATH has such a file. It loads nothing.
  static bool is_installed(const char* name) {
    const std::string system = get_variable("SystemRoot").value_or("C:/Windows") + "/System32/";
    return file_exists(system + name) || !files_on_path(name).empty();
  }

  static shared_library if_loaded(const char* name) {
    shared_library library;
    win32::api().hold_module(win32::until_freed, win32::wide(name).c_str(), &library.handle_);
    return library;
  }

  explicit operator bool() const { return handle_ != nullptr; }

  [[nodiscard]] const std::string& error() const { return error_; }

  template <class Signature>
  [[nodiscard]] Signature* find(const char* name, Signature* otherwise) const {
    Signature* const function = win32::exported(handle_, name);
    return function != nullptr ? function : otherwise;
  }

  [[nodiscard]] std::string path() const { return followed_path(win32::module_path(handle_)); }

 private:
  shared_library() = default;

  static bool is_absolute(std::string_view path) {
    const auto is_slash = [path](std::size_t i) { return path[i] == '/' || path[i] == '\\'; };
    return path.size() > 2 && (path[1] == ':' ? is_slash(2) : is_slash(0) && is_slash(1));
  }

  static std::vector<std::string> files_on_path(const char* name) {
    // Older drivers keep NVML beside nvidia-smi.
    const std::string folders = get_variable("PATH").value_or("") + ';' +
                                get_variable("ProgramFiles").value_or(".") +
                                "/NVIDIA Corporation/NVSMI";
    std::vector<std::string> files;
    for (const std::string_view folder : split(folders, ";")) {
      const std::string path = std::string(trim_value(folder)) + '/' + name;
      if (is_absolute(path) && file_exists(path)) files.push_back(path);
    }
    return files;
  }

  void load(const std::wstring& file, win32::dword flags, const std::string& shown) {
    constexpr win32::dword no_dialog = 1;     // SEM_FAILCRITICALERRORS
    constexpr win32::dword not_found = 126;   // ERROR_MOD_NOT_FOUND
    constexpr win32::dword wrong_kind = 193;  // ERROR_BAD_EXE_FORMAT
    win32::dword mode = 0;
    win32::api().set_error_mode(no_dialog, &mode);
    handle_ = win32::api().load_library(file.c_str(), nullptr, flags);
    const win32::dword code = win32::api().last_error();
    win32::api().set_error_mode(mode, nullptr);
    error_ = handle_ != nullptr   ? ""
             : code == not_found  ? shown + ": it, or a DLL that it needs, was not found"
             : code == wrong_kind ? shown + ": it is not a DLL for this processor"
                                  : shown + ": Windows error " + std::to_string(code);
  }

  win32::handle handle_ = nullptr;
  std::string error_;
};

inline void keep_loaded(const void* address) { win32::module_at(address, win32::for_good); }

}  // namespace detail
REINS_NAMESPACE_END

#endif
