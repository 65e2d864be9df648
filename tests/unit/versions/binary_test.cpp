// The parsers on made files. tests/integration/cli/test_binaries.py compares real ones with ldd and
// cuobjdump.

#include <reins/versions/binary.hpp>
#include <string>
#include <vector>

#include "made_binaries.hpp"
#include "support/catch.hpp"

namespace {

using support::bytes_in_memory;
using support::made_module;

std::string repeated(int count, const std::string& text) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

std::string architectures_of(const std::string& modules) {
  const bytes_in_memory file{modules};
  return reins::detail::join(reins::detail::fat_binary(file, {0, file.size()}).architectures(),
                             " ");
}

}  // namespace

TEST_CASE("an ELF file tells its links, sections and constants") {
  const bytes_in_memory file{support::made_library(made_module({{75}, {120, 'f', true}}))};
  const reins::detail::elf_file elf(file);
  const auto links = elf.links();
  CHECK(links.soname == "libmade.so.1");
  CHECK(links.needed == std::vector<std::string>{"libcudart.so.12"});
  CHECK(links.runpath == "$ORIGIN");
  CHECK(elf.exported("answer", 2) == "42");
  CHECK(elf.exported("answe", 2).empty());
  const reins::detail::fat_binary code(file, elf.section(".nv_fatbin"));
  CHECK(code.architectures() == std::vector<std::string>{"sm_75", "compute_120f"});
  CHECK(code.compiler().text() == "12.8");
}

TEST_CASE("an architecture that only a few of a library's modules have does not count") {
  CHECK(architectures_of(repeated(900, made_module({{80}})) +
                         repeated(100, made_module({{80}, {120}}))) == "sm_80");
}

TEST_CASE("an old architecture counts though most modules leave it out") {
  CHECK(architectures_of(repeated(60, made_module({{80}})) +
                         repeated(40, made_module({{75}, {80}}))) == "sm_75 sm_80");
}

TEST_CASE("modules for one GPU count only where there are no others") {
  const std::string fast_paths = repeated(50, made_module({{90, 'a'}}));
  CHECK(architectures_of(fast_paths) == "sm_90a");
  CHECK(architectures_of(fast_paths + made_module({{75}})) == "sm_75");
}

TEST_CASE("a module with no kernel does not count") {
  const std::string from_the_link = made_module({{75, 0, false, "\177ELF...."}});
  const std::string kernel = made_module({{90, 0, false, "\177ELF.text.kernel"}});
  CHECK(architectures_of(from_the_link + std::string(8, 0) + kernel) == "sm_90");
}

TEST_CASE("the loader's cache is read with or without the older table before it") {
  for (const std::string before : {"", "ld.so-1.7.0....."}) {
    const std::string cache = before + support::made_cache();
    CHECK(reins::detail::cached_libraries(cache, "libmade.so.1") ==
          std::vector<std::string>{"/lib/libmade.so.1"});
    CHECK(reins::detail::cached_libraries(cache, "libmade.so").empty());
  }
}

TEST_CASE("a file that is no program is refused, and this one is read") {
  CHECK_THROWS_AS(reins::read_binary("/"), reins::invalid_request);
  CHECK_THROWS_AS(reins::read_libraries("/dev/null"), reins::invalid_request);
  CHECK(reins::read_binary("/proc/self/exe").architectures.empty());
  CHECK(reins::read_libraries("/proc/self/exe").empty());
}
