#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <reins/detail/share/division.hpp>

#include "support/catch.hpp"

using namespace reins::detail;
using counts = std::vector<int>;

namespace {

cpu_claim job(const char* cpus, int wanted = 1000, std::vector<shared_quota> quotas = {}) {
  return {cpu_set::parse(cpus), wanted, std::move(quotas)};
}

/// Four cores, numbered as Linux does on x86.
std::vector<std::string> places_on_four_cores(const std::vector<cpu_claim>& claims) {
  const std::vector<cpu_set> cores{cpu_set({0, 4}), cpu_set({1, 5}), cpu_set({2, 6}),
                                   cpu_set({3, 7})};
  std::vector<std::string> places;
  places.reserve(claims.size());
  for (std::size_t i = 0; i < claims.size(); ++i) {
    places.push_back(place_cpus(claims, divide_cpus(claims), i, cores).text());
  }
  return places;
}

/// The fairest of all the ways to hand out the CPUs from `cpu` down, as counts in rising order.
// NOLINTNEXTLINE(misc-no-recursion)
counts fairest(const std::vector<cpu_claim>& claims, counts given, int cpu) {
  if (cpu < 0) {
    std::sort(given.begin(), given.end());
    return given;
  }
  counts best = fairest(claims, given, cpu - 1);
  for (std::size_t i = 0; i < claims.size(); ++i) {
    if (!claims[i].allowed.contains(cpu) || given[i] == claims[i].wanted) continue;
    ++given[i];
    best = std::max(best, fairest(claims, given, cpu - 1));
    --given[i];
  }
  return best;
}

}  // namespace

TEST_CASE("jobs get equal shares, and the oldest get the remainder") {
  CHECK(divide_cpus({job("0-7")}) == counts{8});
  CHECK(divide_cpus({job("0-7"), job("0-7"), job("0-7")}) == counts{3, 3, 2});
  CHECK(divide_cpus({job("0-1"), job("0-1"), job("0-1")}) == counts{1, 1, 0});
}

TEST_CASE("what a job does not want goes to the others") {
  CHECK(divide_cpus({job("0-15", 2), job("0-15"), job("0-15", 5)}) == counts{2, 9, 5});
}

TEST_CASE("jobs compete only for the CPUs that they may run on") {
  CHECK(divide_cpus({job("0-3"), job("4-7")}) == counts{4, 4});
  CHECK(divide_cpus({job("0-7"), job("0-1"), job("0-1")}) == counts{6, 1, 1});
  CHECK(divide_cpus({job("0-3"), job("2-5"), job("4-8")}) == counts{3, 3, 3});
}

TEST_CASE("jobs in one cgroup split its quota, and leave the rest to others") {
  const shared_quota pod{"pod", 5};
  CHECK(divide_cpus({job("0-15", 5, {pod}), job("0-15", 5, {pod}), job("0-15")}) ==
        counts{3, 2, 11});
  CHECK(divide_cpus({job("0-15", 1, {{"a", 1}, pod}), job("0-15", 5, {{"b", 8}, pod})}) ==
        counts{1, 4});
}

TEST_CASE("capped jobs get a core a thread while there are enough, and then whole cores") {
  using places = std::vector<std::string>;
  CHECK(places_on_four_cores({job("0-7", 2), job("0-7", 2)}) == places{"0-1", "2-3"});
  CHECK(places_on_four_cores({job("0-7"), job("0-7")}) == places{"0-1,4-5", "2-3,6-7"});
  CHECK(places_on_four_cores({job("0-1"), job("0-1"), job("0-1"), job("0-1")}) ==
        places{"0", "1", "0", "1"});
}

TEST_CASE("no other way to hand out the CPUs is fairer, and no CPU is placed twice") {
  constexpr int cpus = 6;
  std::vector<cpu_set> cores;
  cores.reserve(cpus);
  for (int cpu = 0; cpu < cpus; ++cpu) cores.emplace_back(std::vector<int>{cpu});
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<cpu_claim> claims(1 + random() % 4);
    for (cpu_claim& claim : claims) {
      claim.wanted = 1 + static_cast<int>(random() % cpus);
      for (auto n = 1 + random() % 5; n > 0; --n)
        claim.allowed.add(static_cast<int>(random() % cpus));
    }
    counts given = divide_cpus(claims);
    cpu_set taken;
    for (std::size_t i = 0; i < claims.size(); ++i) {
      if (given[i] == 0) continue;
      const cpu_set own = place_cpus(claims, given, i, cores);
      REQUIRE(own.within(claims[i].allowed).size() == given[i]);
      REQUIRE(own.within(taken).size() == 0);
      for (const int cpu : own.cpus()) taken.add(cpu);
    }
    std::sort(given.begin(), given.end());
    REQUIRE(given == fairest(claims, counts(claims.size()), cpus - 1));
  }
}
