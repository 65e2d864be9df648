// How many CPUs this process may keep busy, and who says so.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "../detail/core/count.hpp"
#include "../detail/core/text.hpp"
#include "../detail/cpu/grants.hpp"
#include "../detail/cpu/places.hpp"
#include "../detail/os/affinity.hpp"
#include "../detail/os/cpu_quota.hpp"
#include "../detail/os/process.hpp"

REINS_NAMESPACE_BEGIN

enum class cpu_source_kind { machine, affinity, cgroup, scheduler, job_object };

struct cpu_source {
  cpu_source_kind kind = cpu_source_kind::machine;
  std::string name{};  ///< "affinity 0-7", "cgroup /sys/fs/cgroup/job", "SLURM_CPUS_PER_TASK".
  double cpus = 1;     ///< A quota may be a fraction.
};

struct cpu_allowance {
  int count = 1;         ///< `binding.cpus` rounded down, and at least 1.
  cpu_source binding{};  ///< The least of the sources; the first of them in a tie.
  std::vector<cpu_source> sources{};
  std::vector<std::string> skipped{};  ///< Files and variables that could not be used, and why.

  /// One line: the count, the source that binds, and the others.
  [[nodiscard]] std::string text() const {
    std::vector<std::string> all;
    all.reserve(sources.size());
    for (const cpu_source& source : sources) {
      const double cpus = source.cpus < detail::largest_count ? source.cpus : detail::largest_count;
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and <cmath> is slow to read
      const auto thousandths = static_cast<std::int64_t>(cpus * 1000 + 0.5);
      all.push_back(source.name + " allows " + detail::decimal(thousandths));
    }
    return std::to_string(count) + ", bound by " + binding.name +
           (all.size() > 1 ? " (" + detail::join(all, ", ") + ')' : "");
  }
};

namespace detail {

struct cpu_facts {
  std::optional<cpu_set> affinity{};
  int online = 1;  ///< Used only where the affinity cannot be read.
  cpu_quotas cgroups{};
  scheduler_facts scheduler{};
};

inline cpu_facts read_cpu_facts() {
  cpu_facts facts{
      inherited_affinity(), 1, read_cpu_quotas(), {environment::current(), host_name()}};
  if (!facts.affinity) facts.online = online_cpus();
  const std::string host_file(facts.scheduler.variables["PE_HOSTFILE"]);
  if (!host_file.empty()) facts.scheduler.host_file = read_file(host_file).text;
  return facts;
}

inline cpu_allowance decide_allowance(const cpu_facts& facts) {
  cpu_allowance allowance;
  allowance.skipped = facts.cgroups.skipped;
  if (facts.affinity) {
    allowance.sources.push_back({cpu_source_kind::affinity, "affinity " + facts.affinity->text(),
                                 static_cast<double>(facts.affinity->size())});
  } else {
    allowance.sources.push_back(
        {cpu_source_kind::machine, "the machine", static_cast<double>(facts.online)});
    allowance.skipped.emplace_back("the affinity cannot be read");
  }
  for (const cpu_quota& quota : facts.cgroups.quotas) {
    const bool job = quota.folder.empty();
    allowance.sources.push_back({job ? cpu_source_kind::job_object : cpu_source_kind::cgroup,
                                 job ? "the job object" : "cgroup " + quota.folder, quota.cpus});
  }
  const grants found = find_grants(facts.scheduler);
  for (const grant& each : found.granted) {
    allowance.sources.push_back(
        {cpu_source_kind::scheduler, each.variable, static_cast<double>(each.cpus)});
  }
  for (const std::string& each : found.skipped) allowance.skipped.push_back(each);

  allowance.binding = allowance.sources.front();
  for (const cpu_source& source : allowance.sources) {
    if (source.cpus < allowance.binding.cpus) allowance.binding = source;
  }
  allowance.count = allowance.binding.cpus < 1 ? 1 : static_cast<int>(allowance.binding.cpus);
  return allowance;
}

}  // namespace detail

/// The CPUs this process may keep busy: the least of the caller's affinity, the quotas of its
/// cgroups or job object, and its scheduler's grant. Read afresh at each call. Thread-safe.
[[nodiscard]] inline cpu_allowance available_cpus() {
  return detail::decide_allowance(detail::read_cpu_facts());
}

REINS_NAMESPACE_END
