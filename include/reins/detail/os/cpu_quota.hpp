// The CPU quotas of cgroups and job objects, and how long they have throttled the process.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../core/text.hpp"
#include "cgroup.hpp"
#include "file.hpp"
#include "platform.hpp"
#include "windows/job.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct cpu_quota {
  std::string folder;  ///< The cgroup's folder. Empty for a job object.
  double cpus;
};

struct cpu_quotas {
  std::vector<cpu_quota> quotas;  ///< From the process's own cgroup upwards.
  std::vector<std::string> skipped;
};

/// Converts "QUOTA [PERIOD]", in microseconds, to CPUs. 0 means unlimited, and no value malformed.
inline std::optional<double> parse_quota(std::string_view text) {
  constexpr std::int64_t default_period = 100000;
  const std::vector<std::string_view> words = split(text, blanks);
  if (words.empty() || words.size() > 2) return std::nullopt;
  if (words[0] == "max" || words[0] == "-1") return 0.0;
  const std::optional<std::int64_t> quota = parse_integer(words[0]);
  const std::optional<std::int64_t> period = parse_integer(words.size() == 2 ? words[1] : "0");
  if (!quota || !period || *quota <= 0 || *period < 0) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period == 0 ? default_period : *period);
}

inline void read_quota(const std::string& root, const std::string& folder, int version,
                       cpu_quotas& found) {
  const std::vector<std::string> paths =
      version == 1 ? std::vector{folder + "/cpu.cfs_quota_us", folder + "/cpu.cfs_period_us"}
                   : std::vector{folder + "/cpu.max"};
  std::string text;
  for (const std::string& path : paths) {
    const file_contents file = read_file(root + path);
    if (file.missing() && text.empty()) return;  // The controller is not enabled at this level.
    if (file.error != 0 && !file.missing()) {
      found.skipped.push_back(path + ": " + file.reason());
      return;
    }
    text.append(trim(file.text)).append(" ");
    if (!parse_quota(text)) {
      found.skipped.push_back(path + ": " + quote(trim(file.text)) + " is not a quota");
      return;
    }
  }
  const double cpus = parse_quota(text).value_or(0);
  if (cpus > 0) found.quotas.push_back({folder, cpus});
}

inline cpu_quotas read_cpu_quotas(const std::string& root = "") {
  const cgroup_chain chain = read_cgroup_chain("cpu", root);
  cpu_quotas found{{}, chain.skipped};
  for (const std::string& folder : chain.folders) read_quota(root, folder, chain.version, found);
#if REINS_OS_WINDOWS
  if (const double cpus = root.empty() ? job_cpus() : 0; cpus > 0)
    found.quotas.push_back({"", cpus});
#endif
  return found;
}

/// Parses a cgroup's cpu.stat, version 1 or 2.
inline std::optional<std::chrono::nanoseconds> parse_throttled(std::string_view stat) {
  if (const auto v1 = number_after(stat, "throttled_time")) return std::chrono::nanoseconds(*v1);
  const auto v2 = number_after(stat, "throttled_usec");
  if (!v2 || *v2 > INT64_MAX / 1000) return std::nullopt;
  return std::chrono::microseconds(*v2);
}

inline std::optional<std::chrono::nanoseconds> read_throttled(const cpu_quota& quota) {
  if (quota.folder.empty()) return std::nullopt;
  return parse_throttled(read_file(quota.folder + "/cpu.stat").text);
}

}  // namespace detail
REINS_NAMESPACE_END
