// Each target gives a parser any bytes, and throws std::logic_error if a promise is broken. The
// sanitizers watch for the rest.
#pragma once

#include <cstdint>
#include <reins/core/size.hpp>
#include <reins/detail/core/version.hpp>
#include <reins/gpu/mask.hpp>
#include <reins/memory/limit.hpp>
#include <reins/versions/binary.hpp>
#include <set>
#include <stdexcept>
#include <string>

#include "made_binaries.hpp"

namespace fuzz {

inline void promise(bool kept, const char* what) {
  if (!kept) throw std::logic_error(what);
}

inline bool is_printable(const std::string& text) { return reins::detail::escape(text) == text; }

inline void read_version(const std::string& input) {
  const reins::detail::version read(input);
  const std::string text = read.text();
  promise(text.find_first_not_of("0123456789.") == std::string::npos, "only digits and points");
  promise(reins::detail::version(text).text() == text, "its text reads as itself");
  promise(read.matches(read) == static_cast<bool>(read), "a known version matches itself");
  const reins::detail::version other(input.substr(input.size() / 2));
  promise(read.compare(other) == -other.compare(read), "the order is antisymmetric");
}

inline void read_mask(const std::string& input) {
  reins::gpu_list list{{}, true, "", "580.65.06"};
  for (const char* uuid : {"GPU-a1000000-00", "GPU-a2000000-01", "GPU-b3000000-02"}) {
    list.gpus.push_back({{}, static_cast<int>(list.gpus.size()), "", uuid});
  }
  list.gpus[2].partitioned = input.size() % 2 == 0;
  if (list.gpus[2].partitioned) {
    list.gpus.push_back({{}, {}, "", "MIG-d5000000-03"});
    list.gpus[3].mig = reins::mig_slice{list.gpus[2].uuid, 1, 0};
  }
  const reins::gpu_view view = reins::read_gpu_mask(input, list);
  std::set<std::size_t> seen;
  for (const reins::visible_gpu& gpu : view.gpus) {
    if (!gpu.position) continue;
    promise(*gpu.position < list.gpus.size(), "a visible GPU exists");
    promise(seen.insert(*gpu.position).second || !view.exact, "no GPU is shown twice");
  }
  for (const std::string& each : view.warnings) promise(is_printable(each), "printable warnings");
}

inline void read_size(const std::string& input) {
  try {
    const std::uint64_t size = reins::parse_size(input);
    promise(reins::parse_size(std::to_string(size) + 'B') == size, "a size reads as itself");
  } catch (const reins::invalid_request& error) {
    promise(is_printable(error.what()), "a printable refusal");
  }
  try {
    constexpr std::uint64_t total = std::uint64_t{16} << 30U;
    const reins::memory_limit limit = reins::memory_limit::parse(input);
    promise(!limit.is_fraction() || limit.of(total) <= total, "a fraction is at most the whole");
    promise(is_printable(limit.text()), "a printable limit");
  } catch (const reins::invalid_request& error) {
    promise(is_printable(error.what()), "a printable refusal");
  }
}

inline void read_binary(const std::string& input) {
  const support::bytes_in_memory file{input};
  const reins::detail::elf_file elf(file);
  for (const std::string& name : elf.links().needed) {
    promise(input.find(name) != std::string::npos, "a name comes from the file");
  }
  promise(elf.exported("answer", 2).size() <= 2, "no more than was asked");
  const reins::detail::file_range section = elf.section(".nv_fatbin");
  promise(section.offset + section.size <= input.size(), "a section lies in the file");
  const reins::detail::file_range in_dll = reins::detail::pe_file(file).section(".nv_fatbin");
  promise(in_dll.offset + in_dll.size <= input.size(), "a DLL's section lies in the file");
  const reins::detail::fat_binary code(file, in_dll.size > 0 ? in_dll : section);
  for (const std::string& name : code.architectures()) {
    promise(name.size() <= 12 && is_printable(name), "a well-formed architecture");
  }
  for (const std::string& path : reins::detail::cached_libraries(input, "libmade.so.1")) {
    promise(input.find(path) != std::string::npos, "a path comes from the cache");
  }
}

}  // namespace fuzz
