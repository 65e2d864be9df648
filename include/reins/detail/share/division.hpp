// Divides CPUs among jobs. Each job computes the same result from the same leases.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "../os/affinity.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A cgroup's CPU quota, which all jobs in that cgroup share.
struct shared_quota {
  std::string cgroup;
  int cpus;
};

struct cpu_claim {
  cpu_set allowed{};
  int wanted = 1;
  std::vector<shared_quota> quotas{};
};

using cpu_claims = std::vector<cpu_claim>;

/// A bipartite matching of CPUs to jobs: each CPU goes to at most one job that may run on it.
class cpu_matching {
 public:
  /// A job takes the first free CPU in `order`, which must hold every CPU that is allowed.
  cpu_matching(const cpu_claims& claims, std::vector<int> order)
      : claims_(claims), order_(std::move(order)), owners_(order_.size(), nobody) {}

  /// Gives `job` one more CPU, moving other jobs if needed. Returns false if that is impossible.
  bool give(std::size_t job) {
    // Jobs that a failed search visited can never move, so they stay marked as visited.
    const cpu_set stuck = visited_;
    if (!augment(static_cast<int>(job))) return false;
    visited_ = stuck;
    return true;
  }

  [[nodiscard]] cpu_set cpus_of(std::size_t job) const {
    cpu_set own;
    for (std::size_t i = 0; i < order_.size(); ++i) {
      if (owners_[i] == static_cast<int>(job)) own.add(order_[i]);
    }
    return own;
  }

 private:
  static constexpr int nobody = -1;

  // NOLINTNEXTLINE(misc-no-recursion): no deeper than there are jobs that own a CPU
  bool augment(int job) {
    visited_.add(job);
    const cpu_set& allowed = claims_[static_cast<std::size_t>(job)].allowed;
    for (const bool displace : {false, true}) {
      for (std::size_t i = 0; i < order_.size(); ++i) {
        if (!allowed.contains(order_[i])) continue;
        const int owner = owners_[i];
        const bool available =
            owner == nobody || (displace && !visited_.contains(owner) && augment(owner));
        if (!available) continue;
        owners_[i] = job;
        return true;
      }
    }
    return false;
  }

  const cpu_claims& claims_;
  std::vector<int> order_;
  std::vector<int> owners_;  ///< For each of order_.
  cpu_set visited_;          ///< The jobs, not CPUs, that the search has visited.
};

inline cpu_set all_allowed(const cpu_claims& claims) {
  cpu_set all;
  for (const cpu_claim& claim : claims) all.add(claim.allowed);
  return all;
}

inline bool quotas_have_room(const cpu_claims& claims, const std::vector<int>& counts,
                             std::size_t job) {
  for (const shared_quota& quota : claims[job].quotas) {
    int used = 0;
    for (std::size_t other = 0; other < claims.size(); ++other) {
      for (const shared_quota& theirs : claims[other].quotas) {
        if (theirs.cgroup == quota.cgroup) used += counts[other];
      }
    }
    if (used >= quota.cpus) return false;
  }
  return true;
}

/// How many CPUs each job gets. Each round gives every job one more, until all have what they want
/// or no CPU is left (max-min fairness). A remainder goes to the oldest jobs. With more jobs than
/// CPUs, the newest get 0.
inline std::vector<int> divide_cpus(const cpu_claims& claims) {
  std::vector<int> counts(claims.size());
  cpu_matching matching(claims, all_allowed(claims).cpus());
  bool grew = true;
  for (int round = 0; grew; ++round) {
    grew = false;
    for (std::size_t job = 0; job < claims.size(); ++job) {
      if (counts[job] != round || round >= claims[job].wanted) continue;
      if (!quotas_have_room(claims, counts, job) || !matching.give(job)) continue;
      ++counts[job];
      grew = true;
    }
  }
  return counts;
}

/// Which CPUs `job` gets, out of `cores`. If there are enough cores, every thread gets a core of
/// its own. Otherwise jobs get whole cores, with their siblings. A job whose count is 0 shares one
/// CPU.
inline cpu_set place_cpus(const cpu_claims& claims, const std::vector<int>& counts, std::size_t job,
                          const std::vector<cpu_set>& cores) {
  std::size_t total = 0;
  std::size_t earlier_without = 0;
  for (std::size_t i = 0; i < claims.size(); ++i) {
    total += static_cast<std::size_t>(counts[i]);
    if (i < job && counts[i] == 0) ++earlier_without;
  }
  if (counts[job] == 0) {
    const std::vector<int> allowed = claims[job].allowed.cpus();
    return allowed.empty() ? cpu_set() : cpu_set({allowed[earlier_without % allowed.size()]});
  }

  std::vector<int> order;
  std::vector<int> siblings;
  for (const cpu_set& core : cores) {
    bool first = true;
    for (const int cpu : core.cpus()) {
      (first || total > cores.size() ? order : siblings).push_back(cpu);
      first = false;
    }
  }
  order.insert(order.end(), siblings.begin(), siblings.end());

  cpu_matching matching(claims, order);
  for (std::size_t i = 0; i < claims.size(); ++i) {
    for (int given = 0; given < counts[i]; ++given) matching.give(i);
  }
  return matching.cpus_of(job);
}

}  // namespace detail
REINS_NAMESPACE_END
