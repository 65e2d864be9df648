// Files for the parsers of binaries, made in memory.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace support {

/// What the parsers take in place of a file.
struct bytes_in_memory {
  std::string bytes;

  [[nodiscard]] std::uint64_t size() const { return bytes.size(); }

  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t count) const {
    return offset < bytes.size() ? bytes.substr(offset, count) : "";
  }

  void expect(std::uint64_t) const {}
};

template <class Value>
std::string raw(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

struct gpu_entry {
  std::uint32_t architecture;
  char suffix = 0;
  bool ptx = false;
  std::string code = "compressed code.";
};

inline std::string made_module(const std::vector<gpu_entry>& entries) {
  std::string body;
  for (const gpu_entry& each : entries) {
    std::string header(64, 0);
    header[0] = each.ptx ? 1 : 2;
    header[4] = 64;
    header.replace(8, 8, raw(std::uint64_t{each.code.size()}));
    header[24] = 7;  // PTX 8.7
    header[26] = 8;
    header.replace(28, 4, raw(each.architecture));
    header[42] = each.suffix == 'a' ? '\x10' : each.suffix == 'f' ? '\x20' : '\0';
    body += header + each.code;
  }
  return raw(std::uint64_t{0x00100001ba55ed50}) + raw(std::uint64_t{body.size()}) + body;
}

/// libmade.so.1, which needs libcudart.so.12, has the RUNPATH $ORIGIN and exports `answer`.
inline std::string made_library(const std::string& modules) {
  using namespace std::string_literals;
  const std::string names =
      "\0libmade.so.1\0libcudart.so.12\0$ORIGIN\0answer\0.nv_fatbin\0.dynsym\0"s;
  const auto name = [&](const char* text) { return static_cast<Elf64_Word>(names.find(text)); };
  std::string file(sizeof(Elf64_Ehdr), 0);
  const auto add = [&](const std::string& part) {
    file += part;
    return std::uint64_t{file.size() - part.size()};
  };
  const std::uint64_t names_at = add(names);
  const Elf64_Sym symbols[] = {{}, {name("answer"), 0, 0, 1, add("42"), 2}};
  const Elf64_Dyn dynamic[] = {{DT_SONAME, {name("libmade")}},  {DT_NEEDED, {name("libcudart")}},
                               {DT_RUNPATH, {name("$ORIGIN")}}, {DT_STRTAB, {names_at}},
                               {DT_STRSZ, {names.size()}},      {DT_NULL, {0}}};
  const Elf64_Shdr sections[] = {
      {0, SHT_STRTAB, 0, 0, names_at, names.size(), 0, 0, 1, 0},
      {name(".dynsym"), SHT_DYNSYM, 0, 0, add(raw(symbols)), sizeof symbols, 0, 0, 8, 0},
      {name(".nv_fatbin"), SHT_PROGBITS, 0, 0, add(modules), modules.size(), 0, 0, 8, 0}};
  const Elf64_Phdr segments[] = {{PT_LOAD, 0, 0, 0, 0, file.size(), file.size(), 1},
                                 {PT_DYNAMIC, 0, add(raw(dynamic)), 0, 0, sizeof dynamic, 0, 1}};
  Elf64_Ehdr header{};
  header.e_machine = EM_X86_64;
  header.e_phoff = add(raw(segments));
  header.e_phnum = 2;
  header.e_shoff = add(raw(sections));
  header.e_shnum = 3;
  return file.replace(0, sizeof header, raw(header)).replace(0, 6, "\177ELF\2\1");
}

/// A loader's cache that lists libmade.so.1 in /lib.
inline std::string made_cache() {
  using namespace std::string_literals;
  const std::uint32_t counts[7] = {1};
  const std::uint32_t entry[6] = {0x303, 77, 72};
  return "glibc-ld.so.cache1.1" + raw(counts) + raw(entry) + "/lib/libmade.so.1\0"s;
}

}  // namespace support
