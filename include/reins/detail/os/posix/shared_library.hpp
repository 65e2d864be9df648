// Libraries that are opened by name at run time.
#pragma once

#include "../platform.hpp"

#if REINS_OS_POSIX

#include <dlfcn.h>
#if REINS_OS_LINUX
#include <link.h>
#endif

#include <climits>
#include <cstdlib>
#include <string>

REINS_NAMESPACE_BEGIN
namespace detail {

/// The name includes the version, because a plain libcuda.so is often the toolkit's stub.
inline constexpr const char* cuda_driver_file = "libcuda.so.1";
inline constexpr const char* nvml_file = "libnvidia-ml.so.1";

/// The library is never closed, because a GPU driver leaves threads and exit handlers behind.
class shared_library {
 public:
  static shared_library open(const char* name) { return {name, 0}; }
  static shared_library if_loaded(const char* name) { return {name, RTLD_NOLOAD}; }

  explicit operator bool() const { return handle_ != nullptr; }

  /// Why it could not be opened.
  [[nodiscard]] const std::string& error() const { return error_; }

  /// The function `name`, or `otherwise` if there is none.
  template <class Signature>
  [[nodiscard]] Signature* find(const char* name, Signature* otherwise) const {
    if (void* const symbol = ::dlsym(handle_, name)) return reinterpret_cast<Signature*>(symbol);
    ::dlerror();  // Clear the error, or the program's next dlerror() would report it.
    return otherwise;
  }

  /// The library's path with links resolved. Empty if it is unknown.
  [[nodiscard]] std::string path() const {
#if REINS_OS_LINUX
    link_map* map = nullptr;
    if (::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return {};
    char resolved[PATH_MAX] = {};
    return ::realpath(map->l_name, resolved) != nullptr ? resolved : map->l_name;
#else
    return {};
#endif
  }

 private:
  shared_library(const char* name, int flags) : handle_(::dlopen(name, RTLD_LAZY | flags)) {
    if (const char* const error = handle_ == nullptr ? ::dlerror() : nullptr) error_ = error;
  }

  void* handle_;
  std::string error_;
};

/// Keeps the shared object that contains `address` loaded until the process exits, despite dlclose.
inline void keep_loaded(const void* address) {
  Dl_info found{};
  if (::dladdr(address, &found) == 0) return;
  // This fails for the program itself, which is never unloaded anyway.
  if (::dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) ::dlerror();
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
