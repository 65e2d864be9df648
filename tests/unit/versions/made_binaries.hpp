// Linux's files for the parsers of binaries, made in memory.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string>

#include "made_gpu_code.hpp"

namespace support {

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
