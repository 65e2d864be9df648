// The program and its DLLs, as the loader has mapped them.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "api.hpp"
#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::win32 {

// GetModuleHandleExW's flags.
inline constexpr dword until_freed = 0;
inline constexpr dword for_good = 1;        // GET_MODULE_HANDLE_EX_FLAG_PIN
inline constexpr dword without_a_hold = 2;  // GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT

/// The module that `address` is in, or null.
inline handle module_at(const void* address, dword hold) {
  constexpr dword from_address = 4;  // GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS
  handle found = nullptr;
  api().hold_module(from_address | hold, static_cast<const wchar_t*>(address), &found);
  return found;
}

/// The module that the caller was linked into.
inline handle own_module(dword hold) {
  static const char inside = 0;
  return module_at(&inside, hold);
}

/// Pass null for the program itself.
inline std::string module_path(handle home) {
  return portable_path(
      read_text([home](wchar_t* text, dword size) { return api().module_path(home, text, size); }));
}

/// The program comes first. No reference is taken, so a module may be unloaded at any time.
inline std::vector<handle> loaded_modules() {
  constexpr int tries = 16;  // The call can fail while another thread loads one.
  std::vector<handle> modules(256);
  for (int i = 0; i < tries; ++i) {
    const auto room = static_cast<dword>(modules.size() * sizeof(handle));
    dword bytes = 0;
    if (api().list_modules(api().this_process(), modules.data(), room, &bytes) == 0) continue;
    modules.resize(bytes / sizeof(handle));
    if (bytes <= room) return modules;
  }
  return {};
}

/// A loaded module's PE headers, which the loader has checked.
class image {
 public:
  explicit image(handle home)
      : base_(static_cast<const char*>(home)), signature_(at<dword>(0x3C)) {}

  [[nodiscard]] bool holds(std::uintptr_t address) const {
    constexpr std::size_t size_of_image = 56;
    return address - reinterpret_cast<std::uintptr_t>(base_) <
           at<dword>(optional_header() + size_of_image);
  }

  /// Whether the module's import address table contains `address`.
  [[nodiscard]] bool imports(std::uintptr_t address) const {
    constexpr std::size_t directories = sizeof(void*) == 8 ? 112 : 96;
    constexpr std::size_t address_table = std::size_t{12} * 8;
    const std::size_t entry = optional_header() + directories + address_table;
    for (std::size_t i = 0; i < at<dword>(entry + 4); i += sizeof address) {
      if (at<std::uintptr_t>(at<dword>(entry) + i) == address) return true;
    }
    return false;
  }

  /// The contents of a section, or empty if there is none. `name` has at most 8 bytes.
  [[nodiscard]] std::string_view section(const char* name) const {
    constexpr std::size_t header_size = 40;
    std::size_t header = optional_header() + at<std::uint16_t>(signature_ + 20);
    for (int left = at<std::uint16_t>(signature_ + 6); left > 0; --left, header += header_size) {
      if (std::strncmp(base_ + header, name, 8) != 0) continue;
      return {base_ + at<dword>(header + 12), at<dword>(header + 8)};
    }
    return {};
  }

 private:
  template <class T>
  [[nodiscard]] T at(std::size_t offset) const {
    T value;
    std::memcpy(&value, base_ + offset, sizeof value);
    return value;
  }

  [[nodiscard]] std::size_t optional_header() const { return signature_ + 24; }

  const char* base_;
  std::size_t signature_;  ///< The offset of "PE".
};

/// Whether this thread is inside DllMain or a DLL's static initialiser. A thread that is started
/// there does not run until that code returns. No documented call reports this.
inline bool holds_loader_lock() {
  constexpr std::size_t loader_lock = sizeof(void*) == 8 ? 0x110 / 8 : 0xA0 / 4;  // In the PEB.
  if (api().process_block == nullptr || api().holds_lock == nullptr) return false;
  void* const lock = api().process_block()[loader_lock];
  return lock != nullptr && api().holds_lock(lock) != 0;
}

}  // namespace detail::win32
REINS_NAMESPACE_END

#endif
