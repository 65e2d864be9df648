// A short run of each fuzz target, the same every time. REINS_FUZZ_ROUNDS makes it longer.

#include <cstddef>
#include <cstdlib>
#include <exception>
#include <random>
#include <string>
#include <vector>

#include "fuzz_targets.hpp"
#include "support/catch.hpp"

namespace {

using texts = std::vector<std::string>;

/// Most changes keep the length, or a binary's offsets would all be wrong at once.
std::string mutated(const texts& seeds, std::mt19937& random) {
  const auto below = [&](std::size_t bound) { return random() % bound; };
  const texts extremes{
      std::string(8, '\xff'), std::string(8, 0), "\xf0\xff\xff\xff\xff\xff\xff\x7f",
      "18446744073709551616", "2147483648",      "\033[2J"};
  std::string input = seeds[below(seeds.size())];
  for (std::size_t changes = 1 + below(4); changes > 0; --changes) {
    const std::size_t at = below(input.size() + 1);
    const std::string& other = seeds[below(seeds.size())];
    const std::string piece = below(3) == 0   ? extremes[below(extremes.size())]
                              : below(2) == 0 ? std::string(1, static_cast<char>(random()))
                                              : other.substr(below(other.size()), 1 + below(8));
    const std::size_t kind = below(8);
    if (kind == 0) input.insert(at, piece);
    if (kind == 1) input.erase(at, below(4) == 0 ? input.size() : 1);
    if (kind >= 2) input.replace(at, piece.size(), piece);
  }
  return input;
}

void run(void (*target)(const std::string&), const texts& seeds) {
  const char* const asked = std::getenv("REINS_FUZZ_ROUNDS");
  const auto rounds = reins::detail::parse_integer(asked != nullptr ? asked : "").value_or(10000);
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (auto left = rounds; left > 0; --left) {
    const std::string input = mutated(seeds, random);
    try {
      target(input);
    } catch (const std::exception& error) {
      FAIL("broken: " << error.what() << ", on " << reins::detail::json_string(input));
    }
  }
  SUCCEED();
}

}  // namespace

TEST_CASE("any text is a version or an unknown one", "[fuzz]") {
  run(fuzz::read_version, {"550.163.01", "2.6.0+cu124", " 'v12.x' ", "1.6.3.post97", "1.2.3.4.5"});
}

TEST_CASE("any mask shows only GPUs that exist", "[fuzz]") {
  run(fuzz::read_mask, {"0,1,2", "2, +1,-1,0", "GPU-a1,GPU-b3000000-02", "0x1,1gpu",
                        "MIG-d5,MIG-GPU-b3000000-02/1/0"});
}

TEST_CASE("any text is a size or is refused", "[fuzz]") {
  run(fuzz::read_size, {"8GiB", "1.5 GB", "512m", "4096 B", "0.7", "0,7", "70%", "16777215 TiB"});
}

TEST_CASE("any bytes are read as a binary within their bounds", "[fuzz]") {
  using support::made_module;
  const std::string cubin = "\177ELF\2\1\1A\10 .text.k compilation tools, release 13.0";
  run(fuzz::read_binary, {support::made_library(made_module({{75}, {90, 'a'}, {120, 'f', true}}) +
                                                made_module({{80, 0, false, cubin}})),
                          support::made_library(made_module({{80, 0, false, cubin}})),
                          support::made_cache(), support::made_dll(made_module({{75}}))});
}
