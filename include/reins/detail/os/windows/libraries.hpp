// The DLLs that are loaded into this process, and what they export.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api.hpp"
#include "modules.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The program or a DLL. It stays loaded while any copy of this object exists.
class library {
 public:
  static std::vector<library> defining(const char* symbol) {
    std::vector<library> found;
    for (const win32::handle listed : win32::loaded_modules()) {  // NOLINT(misc-misplaced-const)
      library each(win32::module_at(listed, win32::until_freed));
      if (!each.defines(symbol)) continue;
      if (each.module_.get() != win32::loaded_module(nullptr)) {
        each.path_ = win32::module_path(each.module_.get());
      }
      found.push_back(std::move(each));
    }
    return found;
  }

  /// Empty for the program itself.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// A function that this module defines itself, or null. Exports forwarded to another DLL do not
  /// count.
  template <class Signature>
  [[nodiscard]] Signature* find(const char* name) const {
    const win32::exported function(module_.get(), name);
    if (function.address() == 0 || !win32::image(module_.get()).holds(function.address()))
      return nullptr;
    return function;
  }

  [[nodiscard]] bool defines(const char* name) const { return find<void()>(name) != nullptr; }

  [[nodiscard]] bool serves(const char* name) const {
    const auto address = reinterpret_cast<std::uintptr_t>(find<void()>(name));
    return address != 0 &&
           (path_.empty() || win32::image(win32::loaded_module(nullptr)).imports(address));
  }

  [[nodiscard]] bool same_as(const library& other) const { return module_ == other.module_; }

 private:
  explicit library(win32::handle held)
      : module_(held, [](win32::handle own) {
          if (own != nullptr) win32::api().free_library(own);
        }) {}

  std::shared_ptr<void> module_;
  std::string path_;
};

inline std::vector<std::string> loaded_files() {
  std::vector<std::string> paths;
  for (const win32::handle each : win32::loaded_modules()) {  // NOLINT(misc-misplaced-const)
    std::string path = win32::module_path(each);
    if (each != win32::loaded_module(nullptr) && !path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

/// Counts DLL loads through a loader notification, until the module that contains it is unloaded.
class load_counter {
 public:
  static std::uint64_t read() {
    static const load_counter watch;
    // Without the notification, assume that a DLL was loaded before every call.
    const std::uint64_t loads = watch.cookie_ != nullptr ? count.load() : ++count;
    // Each module has its own counter, so mix in its address to keep their values distinct.
    return (std::uint64_t{reinterpret_cast<std::uintptr_t>(&count)} << 16U) + loads;
  }

  load_counter(const load_counter&) = delete;
  load_counter& operator=(const load_counter&) = delete;

 private:
  load_counter() {
    if (win32::api().watch_loads != nullptr) win32::api().watch_loads(0, &note, nullptr, &cookie_);
  }

  ~load_counter() {
    if (cookie_ != nullptr) win32::api().end_watch(cookie_);
  }

  static void __stdcall note(win32::dword reason, const void* /*details*/, void* /*context*/) {
    constexpr win32::dword loaded = 1;  // LDR_DLL_NOTIFICATION_REASON_LOADED
    if (reason == loaded) ++count;
  }

  static inline std::atomic<std::uint64_t> count{0};
  void* cookie_ = nullptr;
};

inline std::uint64_t libraries_ever_loaded() { return load_counter::read(); }

}  // namespace detail
REINS_NAMESPACE_END

#endif
