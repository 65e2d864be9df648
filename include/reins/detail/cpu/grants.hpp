// The CPUs that a batch scheduler has granted on this host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../../cpu/allowance.hpp"
#include "../core/count.hpp"
#include "../core/text.hpp"
#include "../os/environment.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct scheduler_facts {
  environment variables{};
  std::string host{};
  std::string host_file{};  ///< The contents of Grid Engine's PE_HOSTFILE.
};

/// Schedulers list a host with or without its domain.
inline bool same_host(std::string_view a, std::string_view b) {
  return lower(a.substr(0, a.find('.'))) == lower(b.substr(0, b.find('.')));
}

/// Adds up the counts for `host`. The words alternate between a host and its count.
inline std::optional<int> slots_on(const std::vector<std::string_view>& words,
                                   std::string_view host) {
  std::int64_t granted = 0;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    if (same_host(words[i], host)) granted += parse_count(words[i + 1]).value_or(0);
  }
  if (granted < 1 || granted > largest_count) return std::nullopt;
  return static_cast<int>(granted);
}

inline std::optional<int> plain_grant(std::string_view value, const scheduler_facts&) {
  return parse_count(value);
}

/// LSF's format is "hostA 4 hostB 8".
inline std::optional<int> lsf_grant(std::string_view value, const scheduler_facts& facts) {
  return slots_on(split(value, blanks), facts.host);
}

/// Grid Engine's host file has one line for each queue, which starts with the host and its slots.
inline std::optional<int> grid_engine_grant(std::string_view, const scheduler_facts& facts) {
  std::vector<std::string_view> pairs;
  for (const std::string_view line : split(facts.host_file, "\n")) {
    const std::vector<std::string_view> words = split(line, blanks);
    if (words.size() < 2) continue;
    pairs.push_back(words[0]);
    pairs.push_back(words[1]);
  }
  return slots_on(pairs, facts.host);
}

/// One row for each scheduler. If `variable` gives no count, `fallback` is read. It holds a wider
/// total, for the node or for the whole job.
struct scheduler {
  const char* variable;
  std::optional<int> (*read)(std::string_view value, const scheduler_facts&);
  const char* fallback;
};

inline constexpr scheduler schedulers[] = {
    {"SLURM_CPUS_PER_TASK", &plain_grant, "SLURM_CPUS_ON_NODE"},
    {"PBS_NUM_PPN", &plain_grant, "NCPUS"},
    {"LSB_MCPU_HOSTS", &lsf_grant, "LSB_DJOB_NUMPROC"},
    {"PE_HOSTFILE", &grid_engine_grant, "NSLOTS"},
};

/// Adds each scheduler's grant to the allowance's sources, and each unusable variable to `skipped`.
inline void add_scheduler_grants(const scheduler_facts& facts, cpu_allowance& allowance) {
  const auto take = [&](const std::string& name, decltype(scheduler::read) read) {
    const std::string_view value = facts.variables[name];
    if (value.empty()) return false;
    const std::optional<int> cpus = read(value, facts);
    if (cpus) {
      allowance.sources.push_back({cpu_source_kind::scheduler, name, static_cast<double>(*cpus)});
    } else {
      allowance.skipped.push_back(name + '=' + quote(value) +
                                  " gives no count of CPUs for this host");
    }
    return cpus.has_value();
  };
  for (const scheduler& row : schedulers) {
    if (!take(row.variable, row.read)) take(row.fallback, &plain_grant);
  }
}

}  // namespace detail
REINS_NAMESPACE_END
