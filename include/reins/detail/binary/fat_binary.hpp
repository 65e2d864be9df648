// Parses the GPU code that nvcc embeds: a module for each source file, with an entry for each
// architecture. NVIDIA does not publish the layout, so the tests compare with nvcc's output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "../core/text.hpp"
#include "../core/version.hpp"
#include "bytes.hpp"
#include "elf_file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The architectures that a file as a whole was built for, and the compiler's version.
///
/// A framework's modules differ. Some are fast paths for one GPU, which it calls only there, and
/// the union would promise that GPU every kernel. Some leave out old GPUs, and the intersection is
/// often empty. So modules with no kernel are set aside, then those that hold only code with an a
/// or f suffix, if others remain. An architecture counts if a quarter of the rest have it.
template <class Bytes>
class fat_binary {
 public:
  fat_binary(const Bytes& bytes, file_range section) : bytes_(bytes) {
    // The entries of a module form a chain. Following all chains in step lets a disk work on many.
    std::vector<cursor> modules = sample_modules(section);
    for (std::size_t step = 0, open = 1; step < most_entries && open > 0; ++step) {
      open = 0;
      for (cursor& each : modules) {
        if (each.next >= each.end) continue;
        read_entry(each);
        if (each.next < each.end) bytes_.expect(each.next);
        ++open;
      }
    }
    choose(modules);
  }

  /// Machine code and then PTX, each from the oldest: "sm_75", "sm_90a", "compute_90".
  [[nodiscard]] const std::vector<std::string>& architectures() const { return architectures_; }

  /// The newest CUDA that left its mark. Compressed machine code shows none.
  [[nodiscard]] version compiler() const { return compiler_ ? compiler_ : ptx_compiler_; }

 private:
  static constexpr std::size_t most_modules = 100000;
  static constexpr std::size_t sample_size = 128;
  static constexpr std::size_t most_entries = 64;

  // A target is a number that sorts as architectures() does.
  static constexpr std::uint64_t suffixes = 3;
  static constexpr std::uint64_t architecture_limit = 1000;
  static constexpr std::uint64_t first_ptx = architecture_limit * suffixes;

  struct cursor {
    std::uint64_t next = 0;
    std::uint64_t end = 0;
    std::vector<std::uint64_t> targets{};
    bool may_have_kernels = false;
    bool general = false;
  };

  /// Evenly spread, which bounds the reads in a library of any size.
  [[nodiscard]] std::vector<cursor> sample_modules(file_range section) const {
    constexpr std::uint64_t magic = 0xba55ed50;
    constexpr std::uint64_t header_size = 16;
    constexpr std::uint64_t alignment = 8;
    const std::uint64_t end = section.offset + section.size;
    std::vector<file_range> all;
    std::uint64_t at = section.offset;
    for (std::size_t tries = 0; tries < most_modules && at + header_size <= end; ++tries) {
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
    const std::size_t count = all.size() < sample_size ? all.size() : sample_size;
    std::vector<cursor> sample(count);
    for (std::size_t i = 0; i < count; ++i) {
      const file_range chosen = all[i * all.size() / count];
      sample[i].next = chosen.offset;
      sample[i].end = chosen.offset + chosen.size;
    }
    return sample;
  }

  void read_entry(cursor& owner) {
    enum : std::uint64_t { ptx = 1, machine_code = 2 };
    constexpr std::uint64_t least_header = 48;
    constexpr std::uint64_t a_flag = 0x100000;
    constexpr std::uint64_t f_flag = 0x200000;
    const std::string header = bytes_.read(owner.next, least_header);
    const std::uint64_t header_size = number_at(header, 4, 4);
    const file_range code{owner.next + header_size, number_at(header, 8, 8)};
    if (header_size < least_header || code.offset > owner.end ||
        code.size > owner.end - code.offset) {
      owner.next = owner.end;
      return;
    }
    owner.next = code.offset + code.size;

    const std::uint64_t kind = number_at(header, 0, 2);
    const std::uint64_t architecture = number_at(header, 28, 4);
    if (kind != ptx && kind != machine_code) return;
    if (architecture < 10 || architecture >= architecture_limit) return;
    const std::uint64_t flags = number_at(header, 40, 8);
    const std::uint64_t suffix = (flags & a_flag) != 0 ? 1 : (flags & f_flag) != 0 ? 2 : 0;
    owner.targets.push_back((kind == ptx ? first_ptx : 0) + architecture * suffixes + suffix);
    owner.general = owner.general || suffix == 0;
    if (kind == ptx) note_ptx(number_at(header, 26, 2), number_at(header, 24, 2));
    const bool compressed = number_at(header, 16, 4) != 0;
    if (kind == ptx || compressed || may_hold_kernels(code)) owner.may_have_kernels = true;
  }

  /// Linking with nvcc adds a module with no kernel, for an architecture of the link's own.
  bool may_hold_kernels(file_range code) {
    constexpr std::uint64_t most_to_search = 8192;
    const std::string start =
        bytes_.read(code.offset, code.size <= most_to_search ? code.size : 64);
    if (!starts_with(start, "\177ELF")) return true;
    // Up to its seventh ABI, a cubin has the release in e_version. Later ones have it in a note.
    const auto release = static_cast<int>(number_at(start, 20, 2));
    keep_newer(compiler_, number_at(start, 8, 1) <= 7 && release >= 50 && release < 200
                              ? version_from_tenths(release)
                              : version(text_after(start, "compilation tools, release ")).first(2));
    return code.size > most_to_search || contains(start, ".text.");
  }

  /// The oldest CUDA that writes this version of PTX, from the release history in NVIDIA's PTX ISA.
  void note_ptx(std::uint64_t first, std::uint64_t second) {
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

  void choose(const std::vector<cursor>& modules) {
    const auto rank = [](const cursor& each) {
      return each.targets.empty() || !each.may_have_kernels ? 0 : each.general ? 2 : 1;
    };
    int best = 1;
    for (const cursor& each : modules) best = rank(each) > best ? rank(each) : best;

    std::size_t voters = 0;
    std::vector<std::uint64_t> votes(2 * first_ptx);
    for (const cursor& each : modules) {
      if (rank(each) != best) continue;
      ++voters;
      for (const std::uint64_t target : each.targets) ++votes[target];
    }
    for (std::uint64_t target = 0; target < votes.size(); ++target) {
      if (votes[target] == 0 || votes[target] * 4 < voters) continue;
      constexpr const char* endings[suffixes] = {"", "a", "f"};
      architectures_.push_back((target < first_ptx ? "sm_" : "compute_") +
                               std::to_string(target % first_ptx / suffixes) +
                               endings[target % suffixes]);
    }
  }

  const Bytes& bytes_;
  std::vector<std::string> architectures_;
  version compiler_;
  version ptx_compiler_;
};

}  // namespace detail
REINS_NAMESPACE_END
