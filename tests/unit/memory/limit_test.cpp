// Limits and alignments as people write them.
#include <cmath>
#include <limits>

#include <reins/memory/limit.hpp>
#include <reins/memory/options.hpp>

#include "support/any_arena.hpp"
#include "support/observe.hpp"
#include "support/sizes.hpp"

using reins::invalid_request;
using reins::memory_limit;
using support::containing;
using support::message_of;
using support::mib;

namespace {

std::uint64_t of_1000_mib(const char* text) { return memory_limit::parse(text).of(1000 * mib); }

std::string refusal(const std::string& text) {
  return message_of<invalid_request>([&] { return memory_limit::parse(text); });
}

}  // namespace

TEST_CASE("a memory limit is read as a fraction or a size, as people type them") {
  for (const char* const text : {"0.7", ".7", "0,7", "70%", "70 %", "70.0%", " 0.70\n", "\"0.7\"",
                                 "700MiB", "700 mib", "700M", "700Mi", "734003200 B"}) {
    CAPTURE(text);
    CHECK(of_1000_mib(text) == 700 * mib);
  }
  for (const char* const text : {"1", "1.0", "100%"}) CHECK(of_1000_mib(text) == 1000 * mib);
  CHECK(of_1000_mib("0.5%") == 5 * mib);
  CHECK(of_1000_mib("8GiB") == 8192 * mib);
  CHECK(of_1000_mib("8 GB") == 8'000'000'000);
  CHECK(of_1000_mib("0,5 GiB") == 512 * mib);
}

TEST_CASE("a bare number above 1 is ambiguous, and the error offers its readings") {
  CHECK_THAT(refusal("70"), containing("ambiguous: write 70GiB, 70MiB or 70%"));
  CHECK_THAT(refusal("1.5"), containing("ambiguous"));
  CHECK_THAT(refusal("4096"), containing("4096MiB or 4096B"));
}

TEST_CASE("a memory limit that makes no sense is an error that names it") {
  for (const char* const text : {"0",        "0%",    "101%",       "-0.5",   "-1GiB",
                                 "nan",      "inf",   "1e-1",       "0x10",   "%",
                                 "70%%",     "GiB",   "half",       "8 GiBs", "8 G B",
                                 "1,000 MB", "0.7.1", "70 percent", "8GiB%",  "99999999999 TiB"}) {
    CHECK_THAT(refusal(text), containing("reins: ") && containing(text));
  }
  for (const std::string& text : {std::string(), std::string(" "), std::string("0 GiB"),
                                  std::string(6000, '9'), "0." + std::string(6000, '9') + 'G'}) {
    CHECK_THAT(refusal(text), containing("reins: "));
  }
}

TEST_CASE("a fraction, a count of bytes or a headroom out of range is an error that names it") {
  const auto fraction = [](double share) {
    return message_of<invalid_request>([&] { return memory_limit::fraction(share); });
  };
  CHECK_THAT(fraction(0), containing("above 0 and at most 1, not 0"));
  CHECK_THAT(fraction(-0.25), containing("not -0.25"));
  CHECK_THAT(fraction(70), containing("not 70"));
  CHECK_THAT(fraction(1.000001), containing("not 1.000001"));
  CHECK_THAT(fraction(std::nan("")), containing("nan"));
  CHECK_THAT(fraction(HUGE_VAL), containing("inf"));

  CHECK_THROWS_WITH(memory_limit::bytes(0), containing("not 0"));
  CHECK_THROWS_WITH(memory_limit::bytes(-1), containing("not -1"));
  CHECK_THROWS_WITH(memory_limit::bytes(std::numeric_limits<std::uint64_t>::max()),
                    containing("under 8 EiB, not 18446744073709551615"));
  CHECK_THROWS_WITH(memory_limit{}.for_whole_process(-1), containing("headroom"));
  CHECK_THROWS_WITH(support::make_arena(support::backend::host, support::growth::on_demand,
                                        memory_limit::fraction(1e-30)),
                    containing("1e-30") && containing("under one granule"));
}

TEST_CASE("an alignment is a power of two up to 1 GiB") {
  CHECK(reins::alignment{1U << 30U}.bytes() == 1024 * mib);
  for (const long long bytes :
       {0LL, -8LL, 24LL, 1LL << 31U, std::numeric_limits<long long>::min()}) {
    CHECK_THROWS_WITH(reins::alignment{bytes}, containing("not " + std::to_string(bytes)));
  }
}
