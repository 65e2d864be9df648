// The libraries that are loaded into this process, and their symbols.
#pragma once

#include "linux/libraries.hpp"
#include "platform.hpp"
#include "windows/libraries.hpp"

#if REINS_OS_OTHER

#include <dlfcn.h>

#include <cstdint>
#include <string>
#include <vector>

#include "shared_library.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// POSIX cannot list loaded libraries, so only the first library in the global scope that defines a
/// symbol is found. It stays loaded until the process exits.
class library {
 public:
  static std::vector<library> defining(const char* symbol) {
    Dl_info home{};
    const void* const address = lookup(symbol, home);
    if (address == nullptr) return {};
    keep_loaded(address);
    return {library(home)};
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  template <class Signature>
  [[nodiscard]] Signature* find(const char* name) const {
    Dl_info home{};
    void* const address = lookup(name, home);
    return home.dli_fbase == base_ ? reinterpret_cast<Signature*>(address) : nullptr;
  }

  [[nodiscard]] bool defines(const char* name) const { return find<void()>(name) != nullptr; }
  [[nodiscard]] bool serves(const char* name) const { return defines(name); }
  [[nodiscard]] bool same_as(const library& other) const { return base_ == other.base_; }

 private:
  explicit library(const Dl_info& home)
      : path_(home.dli_fname != nullptr ? home.dli_fname : ""), base_(home.dli_fbase) {}

  static void* lookup(const char* name, Dl_info& home) {
    void* const address = ::dlsym(RTLD_DEFAULT, name);
    // Clear the error, or the program's next dlerror() would report it.
    if (address == nullptr) ::dlerror();
    return address != nullptr && ::dladdr(address, &home) != 0 ? address : nullptr;
  }

  std::string path_;
  const void* base_;
};

inline std::vector<std::string> loaded_files() { return {}; }
inline std::uint64_t libraries_ever_loaded() { return 1; }

}  // namespace detail
REINS_NAMESPACE_END

#endif
