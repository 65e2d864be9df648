#include <reins/detail/os/affinity.hpp>

#include "support/observe.hpp"

using reins::detail::cpu_set;

TEST_CASE("the mask grows until it fits a machine of 4096 CPUs") {
  const auto kernel = [](std::size_t bytes, cpu_set::word* words) {
    if (bytes * 8 < 4096) return EINVAL;
    words[0] = 0b11;
    words[4095 / cpu_set::word_bits] = cpu_set::word{1} << (4095 % cpu_set::word_bits);
    return 0;
  };
  CHECK(cpu_set::read(kernel)->cpus() == std::vector{0, 1, 4095});
}

TEST_CASE("an affinity that cannot be read is no value") {
  CHECK_FALSE(cpu_set::read([](std::size_t, cpu_set::word*) { return EPERM; }));
  CHECK_FALSE(cpu_set::read([](std::size_t, cpu_set::word*) { return EINVAL; }));
}

TEST_CASE("CPU lists are read and written in the kernel's form") {
  CHECK(cpu_set::parse("0-3,8,63-65,2000\n").text() == "0-3,8,63-65,2000");
  CHECK(cpu_set({5, 4}).text() == "4-5");
  for (const char* odd : {"", "x", "-1", "3-", "0-99999999999"})
    CHECK(cpu_set::parse(odd).size() == 0);
}

TEST_CASE("the affinity is the one that the kernel reports") {
  CHECK(reins::detail::get_affinity(0)->cpus() == support::own_cpus());
}
