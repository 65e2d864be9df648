#include <ctime>
#include <random>
#include <string>
#include <thread>

#include <reins/cpu/thread_pool.hpp>
#include <reins/limits.hpp>
#include <reins/share/fair_share.hpp>

#include "support/observe.hpp"
#include "support/real_quota.hpp"
#include "support/scratch_folder.hpp"

using namespace reins::detail;
using namespace support;

namespace {

/// As release 0.1 writes it. Later releases must go on reading it.
const std::string first_format =
    "reins lease 1\nmachine m\nsince 17\ncpus 10000000000000f03\nwanted 6\nquota 4 30:12\n"
    "gpu GPU-a1\ngpu MIG-d5\nfixed 1\nthreads 3\nend\n";

/// A lease that is taken after a job's own counts as a rival's, even in the same process.
struct made_up_rival {
  locked_file file;

  made_up_rival(const std::string& folder, const cpu_claim& claim,
                const std::string& machine = machine_identity()) {
    REQUIRE(file.create(share_folder::find(folder).open(), false).empty());
    REQUIRE(file.write(lease_text({machine, 0, claim})).empty());
  }
};

int rebalance_when_due(reins::limits& limits) {
  std::this_thread::sleep_for(std::chrono::milliseconds(110));
  return limits.rebalance();
}

}  // namespace

TEST_CASE("a lease is read as it was written, whatever keys a later release adds") {
  const lease_record record = parse_lease(first_format).value_or(lease_record{});
  CHECK(record.claim.allowed.text() == "0-1,8-11,64");
  CHECK(lease_text(record) == first_format);
  const std::string later = std::string(first_format).insert(14, "priority 3 high\n") + "d\n";
  CHECK(lease_text(parse_lease(later).value_or(lease_record{})) == first_format);
}

TEST_CASE("a lease that is cut short is none, and a damaged one still divides", "[fuzz]") {
  for (std::size_t size = 0; size < first_format.size(); ++size) {
    CHECK_FALSE(parse_lease(first_format.substr(0, size)));
  }
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text = first_format;
    text.insert(random() % text.size(), random() % 30, "09f- \n"[random() % 6]);
    const std::optional<lease_record> record = parse_lease(text);
    if (!record) continue;
    REQUIRE(divide_cpus({record->claim, {cpu_set::parse("0-7"), 8}})[1] >= 4);
  }
}

TEST_CASE("refresh takes up a new share at once, and adopted threads follow it") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    set_own_cpus({own_cpus()[0], own_cpus()[1]});
    const loaded openmp(gnu::path);
    const scratch_folder folder;
    reins::limits limits{reins::fair_share{folder.path()}};
    {
      const made_up_rival rival(folder.path(), {cpu_set(own_cpus()), 2});
      limits.refresh();
      CHECK(limits.threads() == 1);
      on_new_thread([&] {
        limits.adopt_thread();
        CHECK(openmp.region() == 1);
      });
    }
    CHECK(rebalance_when_due(limits) == 2);
    CHECK(openmp.region() == 2);
  });
}

TEST_CASE("a lease from another machine is no rival") {
  if (!have_two_cpus()) return;
  isolated({}, [] {
    const scratch_folder folder;
    reins::limits limits{reins::fair_share{folder.path()}};
    const int alone = limits.threads();
    const made_up_rival remote(folder.path(), {cpu_set(own_cpus()), 1000}, "another");
    CHECK(rebalance_when_due(limits) == alone);
    CHECK(reins::list_leases(folder.path()).leases.size() == 1);
  });
}

TEST_CASE("a rival on other CPUs takes its part of a real cgroup's quota") {
  const real_quota quota(2);
  if (!have_two_cpus() || !quota.usable()) return;
  isolated({}, [&] {
    REQUIRE(quota.join());
    const scratch_folder folder;
    reins::limits limits{reins::fair_share{folder.path()}};
    const made_up_rival outside(folder.path(), {cpu_set::parse("8000-8007"), 2});
    CHECK(rebalance_when_due(limits) == 2);
    const made_up_rival inside(
        folder.path(), {cpu_set::parse("8000-8007"), 2, {{quota_identity(quota.folder()), 2}}});
    CHECK(rebalance_when_due(limits) == 1);
  });
}

TEST_CASE("a lease that claims every CPU there can be costs a look little more than any other") {
  isolated({}, [] {
    const scratch_folder folder;
    reins::limits limits{reins::fair_share{folder.path()}};
    const auto cpu_time_beside = [&](int wanted) {
      const made_up_rival rival(folder.path(), {cpu_set::parse("0-8191"), wanted});
      const std::clock_t before = std::clock();
      limits.refresh();
      return std::clock() - before;
    };
    const std::clock_t modest = cpu_time_beside(online_cpus());
    CHECK(cpu_time_beside(8192) < 10 * modest + CLOCKS_PER_SEC / 20);
  });
}

TEST_CASE("a pool follows the share, and reads no file while that stays the same") {
  if (!have_two_cpus()) return;
  isolated({}, [] {
    set_own_cpus({own_cpus()[0], own_cpus()[1]});
    const cpu_set both(own_cpus());
    const scratch_folder folder;
    reins::limits limits{reins::fair_share{folder.path()}, reins::hard_cap{}};
    reins::thread_pool<reins::sleep_wait, reins::pin_workers> pool;
    {
      const made_up_rival rival(folder.path(), {both, 2});
      pool.resize(rebalance_when_due(limits));
      CHECK(pool.size() == 1);
    }
    pool.resize(rebalance_when_due(limits));
    CHECK(pool.size() == 2);

    const auto reads = [] {
      const std::string counters = read_file("/proc/thread-self/io").text;
      const auto words = split(counters, " \n");  // rchar, wchar and syscr, each with its name.
      return words.size() > 5 ? parse_integer(words[5]).value_or(0) : 0;
    };
    const auto before = reads();
    for (int step = 0; step < 100; ++step) pool.resize(2);
    CHECK(reads() - before < 50);
  });
}

TEST_CASE("rebalance gives the budget where nothing is shared") {
  isolated({}, [] { CHECK(reins::limits{reins::cpu_threads{1}}.rebalance() == 1); });
  CHECK_THROWS_AS(reins::fair_share{""}, reins::invalid_request);
}
