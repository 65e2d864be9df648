// Parses a 64-bit little-endian ELF file, which is what CUDA runs with on every Linux.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../core/text.hpp"
#include "bytes.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// What a file tells the loader.
struct elf_links {
  std::uint64_t machine = 0;  ///< 0 if it is no such file.
  std::string soname{};
  std::vector<std::string> needed{};
  std::optional<std::string> rpath{};  ///< No value beside a RUNPATH, which overrides it.
  std::optional<std::string> runpath{};
  bool searches_system = true;
};

/// Borrows `bytes`. The numbers in it are offsets into the structs of <elf.h>.
template <class Bytes>
class elf_file {
 public:
  explicit elf_file(const Bytes& bytes) : bytes_(bytes), header_(bytes.read(0, 64)) {
    if (header_.size() < 64 || !starts_with(header_, "\177ELF\2\1")) header_.clear();
    segments_ = bytes.read(number_at(header_, 32, 8), number_at(header_, 56, 2) * segment_size);
  }

  explicit operator bool() const { return !header_.empty(); }

  [[nodiscard]] elf_links links() const {
    enum : std::uint64_t { needed = 1, soname = 14, rpath = 15, runpath = 29, flags = 0x6ffffffb };
    constexpr std::uint64_t no_default_folders = 0x800;
    constexpr std::uint64_t longest_name = 512;
    constexpr std::uint64_t longest_list = 131072;
    elf_links found;
    found.machine = number_at(header_, 18, 2);
    const std::string entries = dynamic_entries();
    const file_range names = dynamic_names(entries);
    const auto text = [&](std::uint64_t offset, std::uint64_t longest) {
      if (offset >= names.size) return std::string();
      std::string start = bytes_.read(names.offset + offset, longest_name);
      if (start.find('\0') == std::string::npos)
        start = bytes_.read(names.offset + offset, longest);
      return std::string(text_at(start, 0));
    };
    for (std::size_t at = 0; number_at(entries, at, 8) != 0; at += 16) {
      const std::uint64_t tag = number_at(entries, at, 8);
      const std::uint64_t value = number_at(entries, at + 8, 8);
      if (tag == needed) found.needed.push_back(text(value, longest_name));
      if (tag == soname) found.soname = text(value, longest_name);
      if (tag == rpath && !found.rpath) found.rpath = text(value, longest_list);
      if (tag == runpath && !found.runpath) found.runpath = text(value, longest_list);
      if (tag == flags) found.searches_system = (value & no_default_folders) == 0;
    }
    if (found.runpath) found.rpath.reset();
    std::optional<std::string>& folders = found.runpath ? found.runpath : found.rpath;
    if (folders) folders = without_repeats(*folders);
    return found;
  }

  /// Empty if there is none of that name, or if its bytes are not in the file.
  [[nodiscard]] file_range section(std::string_view name) const {
    constexpr std::size_t entry_size = 64;
    constexpr std::uint64_t takes_no_room = 8;
    const std::string table =
        bytes_.read(number_at(header_, 40, 8), number_at(header_, 60, 2) * entry_size);
    const auto range = [&](std::size_t at) {
      return within_file({number_at(table, at + 24, 8), number_at(table, at + 32, 8)});
    };
    const std::string names = contents(range(number_at(header_, 62, 2) * entry_size));
    for (std::size_t at = 0; at + entry_size <= table.size(); at += entry_size) {
      if (!is_named(names, number_at(table, at, 4), name)) continue;
      return number_at(table, at + 4, 4) == takes_no_room ? file_range{} : range(at);
    }
    return {};
  }

  /// The names of all that it imports and exports, each ended by a null byte.
  [[nodiscard]] std::string symbol_names() const {
    return contents(dynamic_names(dynamic_entries()));
  }

  /// The first bytes of an exported constant, or nothing.
  [[nodiscard]] std::string exported(std::string_view name, std::uint64_t count) const {
    constexpr std::size_t entry_size = 24;
    const std::string names = symbol_names();
    const std::string table = contents(section(".dynsym"));
    for (std::size_t at = 0; at + entry_size <= table.size(); at += entry_size) {
      if (number_at(table, at + 6, 2) == 0) continue;  // An import.
      if (!is_named(names, number_at(table, at, 4), name)) continue;
      return bytes_.read(offset_of(number_at(table, at + 8, 8)), count);
    }
    return {};
  }

 private:
  static constexpr std::size_t segment_size = 56;

  /// TensorFlow's RUNPATH has hundreds of entries, for a few dozen folders.
  static std::string without_repeats(std::string_view folders) {
    constexpr std::size_t longest = 65536;
    std::string kept = ":";
    for (std::size_t at = 0; at <= folders.size() && kept.size() < longest;) {
      const std::string entry(folders.substr(at, folders.find(':', at) - at));
      if (kept.find(':' + entry + ':') == std::string::npos) kept += entry + ':';
      at += entry.size() + 1;
    }
    return kept.substr(1, kept.size() - 2);
  }

  static bool is_named(std::string_view names, std::uint64_t offset, std::string_view name) {
    return offset < names.size() &&
           text_at(names.substr(static_cast<std::size_t>(offset), name.size() + 1), 0) == name;
  }

  [[nodiscard]] file_range within_file(file_range range) const {
    if (range.offset >= bytes_.size()) return {};
    const std::uint64_t rest = bytes_.size() - range.offset;
    return {range.offset, range.size < rest ? range.size : rest};
  }

  [[nodiscard]] std::string contents(file_range table) const {
    constexpr std::uint64_t largest = std::uint64_t{64} << 20U;
    return bytes_.read(table.offset, table.size < largest ? table.size : largest);
  }

  /// The end of the file if nothing is loaded at `address`.
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const {
    constexpr std::uint64_t loaded = 1;
    for (std::size_t at = 0; at < segments_.size(); at += segment_size) {
      const std::uint64_t start = number_at(segments_, at + 16, 8);
      if (number_at(segments_, at, 4) == loaded && address >= start &&
          address - start < number_at(segments_, at + 32, 8)) {
        return number_at(segments_, at + 8, 8) + (address - start);
      }
    }
    return bytes_.size();
  }

  [[nodiscard]] std::string dynamic_entries() const {
    constexpr std::uint64_t dynamic = 2;
    constexpr std::uint64_t largest = 16384;  // A thousand libraries.
    for (std::size_t at = 0; at < segments_.size(); at += segment_size) {
      if (number_at(segments_, at, 4) != dynamic) continue;
      const std::uint64_t size = number_at(segments_, at + 32, 8);
      return bytes_.read(number_at(segments_, at + 8, 8), size < largest ? size : largest);
    }
    return {};
  }

  [[nodiscard]] file_range dynamic_names(std::string_view entries) const {
    enum : std::uint64_t { names_address = 5, names_size = 10 };
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    for (std::size_t at = 0; number_at(entries, at, 8) != 0; at += 16) {
      if (number_at(entries, at, 8) == names_address) address = number_at(entries, at + 8, 8);
      if (number_at(entries, at, 8) == names_size) size = number_at(entries, at + 8, 8);
    }
    return within_file({offset_of(address), size});
  }

  const Bytes& bytes_;
  std::string header_;
  std::string segments_;
};

}  // namespace detail
REINS_NAMESPACE_END
