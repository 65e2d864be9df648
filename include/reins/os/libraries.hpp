// The libraries that are loaded into this process, and their symbols.
#pragma once

#include "platform.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "elf.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The program or a shared library. Any copy of this object keeps it loaded.
class library {
 public:
  /// Those loaded now that define `symbol` themselves, in the loader's order.
  static std::vector<library> defining(const char* symbol) {
    // The callback runs under the loader's lock, where dlopen can deadlock. It only takes notes.
    listing listed{symbol};
    ::dl_iterate_phdr(&library::note, &listed);
    if (listed.out_of_memory) throw std::bad_alloc();

    std::vector<library> opened;
    for (library& each : listed.libraries) {
      const char* const name = each.path_.empty() ? nullptr : each.path_.c_str();
      void* const handle = ::dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
      if (handle == nullptr) {  // Unloaded since, or in another namespace.
        ::dlerror();
        continue;
      }
      each.handle_ = std::shared_ptr<void>(handle, &::dlclose);
      if (each.defines(symbol)) opened.push_back(std::move(each));
    }
    return opened;
  }

  /// Empty for the program itself.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// A function that this library defines itself, or null. dlsym alone would also find those of
  /// its dependencies.
  template <class Signature>
  [[nodiscard]] Signature* find(const char* name) const {
    void* const symbol = lookup(handle_.get(), name);
    return holds(symbol) ? reinterpret_cast<Signature*>(symbol) : nullptr;
  }

  [[nodiscard]] bool defines(const char* name) const { return find<void()>(name) != nullptr; }

  /// Whether the program's own calls to `name` land in this library.
  [[nodiscard]] bool serves(const char* name) const { return holds(lookup(RTLD_DEFAULT, name)); }

  [[nodiscard]] bool same_as(const library& other) const { return handle_ == other.handle_; }

 private:
  struct listing {
    const char* symbol;
    std::vector<library> libraries{};
    bool out_of_memory = false;
  };

  static int note(dl_phdr_info* info, std::size_t, void* data) noexcept {
    listing& listed = *static_cast<listing*>(data);
    if (!symbol_filter(*info).may_define(listed.symbol)) return 0;
    try {
      library found;
      found.path_ = info->dlpi_name != nullptr ? info->dlpi_name : "";
      for (std::size_t i = 0; i < info->dlpi_phnum; ++i) {
        const auto& segment = info->dlpi_phdr[i];
        if (segment.p_type != PT_LOAD) continue;  // These come in ascending order.
        if (found.end_ == 0) found.begin_ = info->dlpi_addr + segment.p_vaddr;
        found.end_ = info->dlpi_addr + segment.p_vaddr + segment.p_memsz;
      }
      listed.libraries.push_back(std::move(found));
      return 0;
    } catch (const std::bad_alloc&) {
      listed.out_of_memory = true;
      return 1;
    }
  }

  static void* lookup(void* handle, const char* name) {
    void* const symbol = ::dlsym(handle, name);
    if (symbol == nullptr) ::dlerror();  // Or the program's next dlerror() reports our miss.
    return symbol;
  }

  [[nodiscard]] bool holds(const void* symbol) const {
    const auto address = reinterpret_cast<std::uintptr_t>(symbol);
    return symbol != nullptr && address >= begin_ && address < end_;
  }

  std::string path_;
  std::uintptr_t begin_ = 0;
  std::uintptr_t end_ = 0;
  std::shared_ptr<void> handle_;
};

/// Grows whenever a library is loaded. Takes tens of nanoseconds.
inline std::uint64_t libraries_ever_loaded() {
  std::uint64_t count = 0;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) {
        *static_cast<std::uint64_t*>(data) = info->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

}  // namespace detail
REINS_NAMESPACE_END
