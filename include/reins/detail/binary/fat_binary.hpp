// Parses the GPU code that nvcc embeds: one module per source file, with one entry per
// architecture. NVIDIA does not publish the layout, so the tests compare with nvcc's output.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "../core/text.hpp"
#include "../core/version.hpp"
#include "bytes.hpp"
#include "elf_file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The architectures that a file as a whole was built for, and the compiler's version.
///
/// A framework's modules differ. Some are fast paths for one GPU, so the union of their
/// architectures would claim too much. Others leave out old GPUs, so the intersection is often
/// empty. Therefore modules with no kernel are ignored, and so are modules that hold only code with
/// an a or f suffix, unless no others remain. An architecture counts if a quarter of the remaining
/// modules have it.
template <class Bytes>
class fat_binary {
 public:
  fat_binary(const Bytes& bytes, file_range section) : bytes_(bytes) {
    // A module's entries form a chain, which must be read in order. Advancing all chains together
    // lets the disk read ahead for many at once.
    std::vector<fatbin_module> modules = sample_modules(section);
    for (std::size_t step = 0; step < max_entries; ++step) {
      for (fatbin_module& each : modules) {
        if (each.next >= each.end) continue;
        read_entry(each);
        if (each.next < each.end) bytes_.expect(each.next);
      }
    }
    choose_architectures(modules);
  }

  /// Machine code first and then PTX, each in ascending order: "sm_75", "sm_90a", "compute_90".
  [[nodiscard]] const std::vector<std::string>& architectures() const { return architectures_; }

  /// The newest CUDA that compiled any of the machine code. Compressed machine code does not show
  /// it, so the version of the PTX is the fallback.
  [[nodiscard]] version compiler() const { return compiler_ ? compiler_ : ptx_compiler_; }

 private:
  static constexpr std::size_t max_modules = 100000;
  static constexpr std::size_t sample_size = 128;
  static constexpr std::size_t max_entries = 64;

  struct target {
    bool is_ptx;
    std::uint64_t architecture;  ///< 75 for sm_75.
    std::string_view suffix;     ///< "", "a" or "f".

    bool operator<(const target& other) const {
      return std::tie(is_ptx, architecture, suffix) <
             std::tie(other.is_ptx, other.architecture, other.suffix);
    }
  };

  struct fatbin_module {
    std::uint64_t next = 0;  ///< The offset of the first entry that has not been read.
    std::uint64_t end = 0;
    std::vector<target> targets{};
    bool may_have_kernels = false;
    bool has_generic_code = false;  ///< Some target has no suffix.
  };

  /// At most sample_size modules, evenly spread, which bounds the reads in a large library.
  [[nodiscard]] std::vector<fatbin_module> sample_modules(file_range section) const {
    constexpr std::uint64_t magic = 0xba55ed50;
    constexpr std::uint64_t header_size = 16;
    constexpr std::uint64_t alignment = 8;
    const std::uint64_t end = section.offset + section.size;
    std::vector<file_range> all;
    std::uint64_t at = section.offset;
    for (std::size_t tries = 0; tries < max_modules && at + header_size <= end; ++tries) {
      const std::string header = bytes_.read(at, header_size);
      const std::uint64_t size = number_at(header, 8, 8);
      if (number_at(header, 0, 4) != magic) {
        at += alignment - (at - section.offset) % alignment;
        continue;
      }
      if (number_at(header, 6, 2) != header_size || size > end - at - header_size) break;
      all.push_back({at + header_size, size});
      at += header_size + size;
    }
    const std::size_t count = (std::min)(all.size(), sample_size);
    std::vector<fatbin_module> sample(count);
    for (std::size_t i = 0; i < count; ++i) {
      const file_range chosen = all[i * all.size() / count];
      sample[i].next = chosen.offset;
      sample[i].end = chosen.offset + chosen.size;
    }
    return sample;
  }

  void read_entry(fatbin_module& owner) {
    enum : std::uint64_t { ptx = 1, machine_code = 2 };
    constexpr std::uint64_t min_header = 48;
    constexpr std::uint64_t a_flag = 0x100000;
    constexpr std::uint64_t f_flag = 0x200000;
    const std::string header = bytes_.read(owner.next, min_header);
    const std::uint64_t header_size = number_at(header, 4, 4);
    const file_range code{owner.next + header_size, number_at(header, 8, 8)};
    if (header_size < min_header || code.offset > owner.end ||
        code.size > owner.end - code.offset) {
      owner.next = owner.end;
      return;
    }
    owner.next = code.offset + code.size;

    const std::uint64_t kind = number_at(header, 0, 2);
    const std::uint64_t architecture = number_at(header, 28, 4);
    if (kind != ptx && kind != machine_code) return;
    if (architecture < 10 || architecture > 999) return;
    const std::uint64_t flags = number_at(header, 40, 8);
    const std::string_view suffix = (flags & a_flag) != 0 ? "a" : (flags & f_flag) != 0 ? "f" : "";
    owner.targets.push_back({kind == ptx, architecture, suffix});
    if (suffix.empty()) owner.has_generic_code = true;
    if (kind == ptx) record_ptx_version(number_at(header, 26, 2), number_at(header, 24, 2));
    const bool compressed = number_at(header, 16, 4) != 0;
    if (kind == ptx || compressed || may_hold_kernels(code)) owner.may_have_kernels = true;
  }

  /// Whether a cubin may have a kernel. Linking with nvcc adds a cubin with none, for an
  /// architecture that the sources may not have. Also records the cubin's compiler.
  bool may_hold_kernels(file_range code) {
    constexpr std::uint64_t max_searched = 8192;
    const std::string start = bytes_.read(code.offset, code.size <= max_searched ? code.size : 64);
    if (!starts_with(start, "\177ELF")) return true;
    // Up to ABI version 7, a cubin has CUDA's release in e_version. Later ones have it in a note.
    const auto release = static_cast<int>(number_at(start, 20, 2));
    keep_newer(compiler_, number_at(start, 8, 1) <= 7 && release >= 50 && release < 200
                              ? version_from_tenths(release)
                              : version(text_after(start, "compilation tools, release ")).first(2));
    return code.size > max_searched || contains(start, ".text.");
  }

  /// Records the oldest CUDA that writes PTX `first`.`second`, by the release history in NVIDIA's
  /// PTX ISA.
  void record_ptx_version(std::uint64_t first, std::uint64_t second) {
    if (first < 5 || first > 99 || second > 9) return;
    const int step = static_cast<int>(second);
    version release(static_cast<int>(first) + 4, first == 8 && step >= 6 ? step + 1 : step);
    if (first == 6) release = version(9 + step / 3, step % 3);
    if (first == 5) release = version(8, 0);
    keep_newer(ptx_compiler_, release);
  }

  static void keep_newer(version& kept, const version& seen) {
    if (!kept || seen.is_after(kept)) kept = seen;
  }

  void choose_architectures(const std::vector<fatbin_module>& modules) {
    const auto has_kernels = [](const fatbin_module& each) {
      return !each.targets.empty() && each.may_have_kernels;
    };
    const bool any_generic = std::any_of(modules.begin(), modules.end(), [&](const auto& each) {
      return has_kernels(each) && each.has_generic_code;
    });

    std::size_t counted_modules = 0;
    std::map<target, std::size_t> counts;
    for (const fatbin_module& each : modules) {
      if (!has_kernels(each) || (any_generic && !each.has_generic_code)) continue;
      ++counted_modules;
      for (const target& code : each.targets) ++counts[code];
    }
    for (const auto& [code, count] : counts) {
      if (count * 4 < counted_modules) continue;
      architectures_.push_back((code.is_ptx ? "compute_" : "sm_") +
                               std::to_string(code.architecture) + std::string(code.suffix));
    }
  }

  const Bytes& bytes_;
  std::vector<std::string> architectures_;
  version compiler_;
  version ptx_compiler_;
};

}  // namespace detail
REINS_NAMESPACE_END
