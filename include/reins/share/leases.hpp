// Lists the jobs that share this machine under `fair_share`.
#pragma once

#include <string>
#include <vector>

#include "../detail/share/lease_file.hpp"

REINS_NAMESPACE_BEGIN

/// A job under `fair_share`. Its texts are plain ASCII with no control characters.
struct lease {
  int pid = 0;                      ///< 0 where the job is outside this PID namespace.
  int threads = 1;                  ///< Its current share.
  int wanted = 1;                   ///< The most threads that it would use.
  std::string cpus{};               ///< The CPUs that it may run on: "0-3,8".
  std::vector<std::string> gpus{};  ///< UUIDs.
  bool fixed = false;               ///< It keeps the share that it started with.
  bool stopped = false;             ///< By Ctrl-Z or SIGSTOP. Its CPUs go to the others meanwhile.
};

struct lease_list {
  std::vector<lease> leases{};  ///< The oldest first.
  std::string folder{};
  std::string problem{};  ///< Why the folder cannot be read. Empty if it can.
};

/// The leases that are held now in `folder`, by default the one that `fair_share{}` uses. It takes
/// no lock and removes nothing.
[[nodiscard]] inline lease_list list_leases(const std::string& folder = "") {
  const detail::share_folder where = detail::share_folder::find(folder);
  lease_list list{{}, where.path, {}};
  if (where.personal && !detail::file_exists(where.path)) return list;
  const detail::lock_folder opened = where.open();
  list.problem = opened.problem();
  if (!list.problem.empty()) return list;
  for (const auto& each : detail::read_leases(opened, detail::machine_identity(), false)) {
    list.leases.push_back({each.pid, each.threads, each.claim.wanted, each.claim.allowed.text(),
                           each.gpus, each.fixed, each.stopped});
  }
  return list;
}

REINS_NAMESPACE_END
