// A fast test for symbols that a loaded ELF object does not define, without calling the loader.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <link.h>

#include <climits>
#include <cstddef>
#include <cstdint>

REINS_NAMESPACE_BEGIN
namespace detail {

/// Reads an object's GNU hash table: a header, a Bloom filter, buckets, and each symbol's hash. A
/// lookup takes nanoseconds.
class symbol_filter {
 public:
  explicit symbol_filter(const dl_phdr_info& object) {
    for (std::size_t i = 0; i < object.dlpi_phnum; ++i) {
      if (object.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
      const auto* entry = at<ElfW(Dyn)>(object.dlpi_addr + object.dlpi_phdr[i].p_vaddr);
      for (; entry->d_tag != DT_NULL; ++entry) {
        // glibc has added the load address already, except where the segment is read-only.
        const ElfW(Addr) value = entry->d_un.d_ptr;
        const ElfW(Addr) address = value < object.dlpi_addr ? value + object.dlpi_addr : value;
        if (entry->d_tag == DT_GNU_HASH) table_ = address;
        if (entry->d_tag == DT_SYMTAB) symbols_ = address;
      }
    }
  }

  /// False only if the object certainly does not define `name`.
  [[nodiscard]] bool may_define(const char* name) const {
    if (table_ == 0 || symbols_ == 0) return true;
    const header& head = *at<header>(table_);
    if (head.buckets == 0 || head.words == 0 || head.shift >= 32) return true;

    std::uint32_t hash = 5381;
    for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
    constexpr std::uint32_t bits = sizeof(word) * CHAR_BIT;
    const ElfW(Addr) filter = table_ + sizeof head;
    const word mask = at<word>(filter)[(hash / bits) % head.words];
    if (((mask >> (hash % bits)) & (mask >> ((hash >> head.shift) % bits)) & 1U) == 0) return false;

    const auto* const buckets = at<std::uint32_t>(filter + head.words * sizeof(word));
    const std::uint32_t first = buckets[hash % head.buckets];
    if (first == 0 || first < head.first_symbol) return false;
    // The lowest bit of a stored hash marks the last entry of its bucket. A program that is not
    // position-independent also lists, as undefined symbols, the functions whose address it takes.
    for (std::uint32_t i = first;; ++i) {
      const std::uint32_t entry = (buckets + head.buckets)[i - head.first_symbol];
      if ((entry | 1U) == (hash | 1U) && at<ElfW(Sym)>(symbols_)[i].st_shndx != SHN_UNDEF)
        return true;
      if ((entry & 1U) != 0) return false;
    }
  }

 private:
  using word = ElfW(Addr);
  struct header {
    std::uint32_t buckets, first_symbol, words, shift;
  };

  template <class T>
  static const T* at(ElfW(Addr) address) {
    return reinterpret_cast<const T*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  ElfW(Addr) table_ = 0;
  ElfW(Addr) symbols_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
