#include <sys/stat.h>

#include <reins/detail/os/cpu_quota.hpp>

#include "support/fake_machine.hpp"
#include "support/observe.hpp"

using support::containing;
using support::fake_machine;
using support::v2_mount;

namespace {

/// "FOLDER=CPUS" for each quota.
std::string found(const fake_machine& machine) {
  std::ostringstream text;
  for (const auto& quota : machine.quotas().quotas)
    text << quota.folder << '=' << quota.cpus << ' ';
  return text.str();
}

}  // namespace

TEST_CASE("every visible ancestor's quota is read, the mount's root too") {
  const fake_machine machine("0::/a/b/c\n", v2_mount);
  machine.write("/sys/fs/cgroup/a/b/c/cpu.max", "max 100000\n");
  machine.write("/sys/fs/cgroup/a/cpu.max", "150000 100000\n");
  machine.write("/sys/fs/cgroup/cpu.max", "400000 50000\n");
  CHECK(found(machine) == "/sys/fs/cgroup/a=1.5 /sys/fs/cgroup=8 ");
  CHECK(machine.quotas().skipped.empty());
}

TEST_CASE("on a hybrid host the v1 cpu controller wins, whatever the order") {
  const std::string v1 = "4:cpuset:/other\n3:cpuacct:/other\n2:cpu,cpuacct:/job\n";
  const fake_machine machine(
      GENERATE_COPY(v1 + "0::/job\n", "0::/job\n" + v1),
      "1 0 0:1 / /cg/unified rw - cgroup2 cgroup2 rw\n"
      "2 0 0:2 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
      "3 0 0:3 / /cg/cpu,cpuacct rw shared:1 master:2 - cgroup none rw,cpu,cpuacct\n");
  machine.write("/cg/unified/job/cpu.max", "100000 100000");
  machine.write("/cg/cpuset/job/cpu.cfs_quota_us", "100000");
  machine.write("/cg/cpu,cpuacct/job/cpu.cfs_quota_us", "75000\n");
  machine.write("/cg/cpu,cpuacct/job/cpu.cfs_period_us", "25000\n");
  machine.write("/cg/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  machine.write("/cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  CHECK(found(machine) == "/cg/cpu,cpuacct/job=3 ");
}

TEST_CASE("a container's mount root is taken off the cgroup's path") {
  const fake_machine machine("1:cpu:/docker/abc/inner\n",
                             "1 0 0:1 / /cg rw - cgroup cgroup rw,cpu\n"
                             "2 0 0:1 /docker/ab /elsewhere rw - cgroup cgroup rw,cpu\n"
                             "3 0 0:1 /docker/abc /cg rw - cgroup cgroup rw,cpu\n");
  machine.write("/elsewhere/cpu.cfs_quota_us", "100000");
  machine.write("/cg/inner/cpu.cfs_quota_us", "200000");
  CHECK(found(machine) == "/cg/inner=2 ");
}

TEST_CASE("colons, escapes and huge or odd lines do not hide a quota") {
  const fake_machine machine(
      "junk\n0::/a:b\n", "9 0 0:9 / / rw - overlay overlay rw," + std::string(200000, 'x') + "\n" +
                             "8 0 0:8 / /mnt/c rw - 9p C:\\134 rw,path=C:\\Program Files\n"
                             "short - cgroup2 x\n"
                             "1 0 0:1 / /my\\040cgroup rw - cgroup2 cgroup2 rw\n");
  machine.write("/my cgroup/a:b/cpu.max", "200000 100000");
  CHECK(found(machine) == "/my cgroup/a:b=2 ");
}

TEST_CASE("a period that is absent or zero is the default one") {
  const fake_machine machine("0::/\n", v2_mount);
  machine.write("/sys/fs/cgroup/cpu.max", GENERATE("300000", "300000 0\n", " 300000\t100000\r\n"));
  CHECK(found(machine) == "/sys/fs/cgroup=3 ");
}

TEST_CASE("a cgroup outside the namespace falls back to the root, with a warning") {
  const fake_machine machine("0::/../../other\n", v2_mount);
  machine.write("/sys/fs/cgroup/cpu.max", "200000 100000");
  CHECK(found(machine) == "/sys/fs/cgroup=2 ");
  CHECK_THAT(machine.quotas().skipped.at(0), containing("outside this namespace"));
}

TEST_CASE("an odd cgroup file is skipped and named, and its parent still counts") {
  const fake_machine machine("0::/job\n", v2_mount);
  machine.write("/sys/fs/cgroup/cpu.max", "200000 100000");
  const std::string file = "/sys/fs/cgroup/job/cpu.max";
  SECTION("odd text") {
    machine.write(file, GENERATE("", "lots", "0 100000", "-5 100000", "1 2 3", "100000 x",
                                 "99999999999999999999999 1", "100000 -1"));
  }
  SECTION("unreadable") { std::filesystem::create_directories(machine.path(file)); }
  SECTION("a pipe that nobody writes") {
    std::filesystem::create_directories(machine.path(file).parent_path());
    REQUIRE(mkfifo(machine.path(file).c_str(), 0600) == 0);
  }
  CHECK(found(machine) == "/sys/fs/cgroup=2 ");
  CHECK_THAT(machine.quotas().skipped.at(0), containing(file));
}

TEST_CASE("no cgroups is an ordinary result, and unmounted ones are reported") {
  const fake_machine machine("0::/job\n", "");
  CHECK_THAT(machine.quotas().skipped.at(0), containing("/job is not mounted"));
  std::filesystem::remove(machine.path("/proc/self/cgroup"));
  CHECK(machine.quotas().quotas.empty());
  CHECK(machine.quotas().skipped.empty());
}

TEST_CASE("time throttled is read in each version's unit") {
  using reins::detail::parse_throttled;
  CHECK(parse_throttled("nr_throttled 7\nthrottled_time 1500\n")->count() == 1500);
  CHECK(parse_throttled("usage_usec 9\nthrottled_usec 1500\n")->count() == 1500000);
  CHECK_FALSE(parse_throttled("usage_usec 9\nthrottled_usec many\n"));
}
