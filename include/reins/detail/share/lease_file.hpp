// The text of a lease, and the folder that holds the leases.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../core/count.hpp"
#include "../core/text.hpp"
#include "../os/environment.hpp"
#include "../os/locked_files.hpp"
#include "../os/other_processes.hpp"
#include "division.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* share_folder_variable = "REINS_SHARE_DIR";

struct lease_record {
  std::string machine{};   ///< A folder on a network can hold the leases of other machines.
  std::int64_t since = 0;  ///< Orders the jobs.
  cpu_claim claim{};
  std::vector<std::string> gpus{};
  bool fixed = false;
  int threads = 1;

  // These come from the file and its lock, not from the text.
  std::string name{};
  int pid = 0;
  bool stopped = false;
};

inline constexpr std::string_view lease_heading = "reins lease 1\n";
inline constexpr std::string_view lease_ending = "\nend\n";

/// Jobs built with different versions of reins share a folder, so keys may only be added.
inline std::string lease_text(const lease_record& record) {
  std::string text = std::string(lease_heading) + "machine " + record.machine + "\nsince " +
                     std::to_string(record.since) + "\ncpus " + record.claim.allowed.hex() +
                     "\nwanted " + std::to_string(record.claim.wanted);
  for (const shared_quota& quota : record.claim.quotas) {
    text += "\nquota " + std::to_string(quota.cpus) + ' ' + quota.cgroup;
  }
  for (const std::string& uuid : record.gpus) text += "\ngpu " + uuid;
  if (record.fixed) text += "\nfixed 1";
  return text + "\nthreads " + std::to_string(record.threads) + std::string(lease_ending);
}

/// No value unless `text` is a complete lease. The text is untrusted: another user may have written
/// it.
inline std::optional<lease_record> parse_lease(std::string_view text) {
  constexpr std::size_t longest_mask = 2048;  // Linux has 8,192 CPUs at most.
  constexpr std::size_t most_quotas = 16;
  const std::size_t end = text.find(lease_ending);
  if (!starts_with(text, lease_heading) || end == std::string_view::npos) return std::nullopt;
  text = text.substr(0, end);
  for (const char c : text) {
    if (c != '\n' && (c < ' ' || c > '~')) return std::nullopt;
  }
  lease_record record;
  for (const std::string_view line : split(text, "\n")) {
    const std::vector<std::string_view> words = split(line, " ");
    if (words.size() < 2) continue;
    const std::string_view key = words[0];
    const std::string_view value = words[1];
    const int count = parse_count(value).value_or(1);
    if (key == "machine") record.machine = value;
    if (key == "since") record.since = parse_integer(value).value_or(0);
    if (key == "cpus" && value.size() <= longest_mask) {
      record.claim.allowed = cpu_set::parse_hex(value);
    }
    if (key == "wanted") record.claim.wanted = count;
    if (key == "quota" && words.size() > 2 && record.claim.quotas.size() < most_quotas) {
      record.claim.quotas.push_back({std::string(words[2]), count});
    }
    if (key == "gpu") record.gpus.emplace_back(value);
    if (key == "fixed") record.fixed = value == "1";
    if (key == "threads") record.threads = count;
  }
  return record;
}

struct share_folder {
  std::string path;
  bool personal;

  /// `named`, or else REINS_SHARE_DIR, or else this user's own.
  static share_folder find(std::string named) {
    if (named.empty()) named = trim_value(get_variable(share_folder_variable).value_or(""));
    const std::string own = own_temporary_folder("reins-");
    if (named.empty() || named == own) return {own, true};
    return {absolute_path(named), false};
  }

  [[nodiscard]] lock_folder open() const {
    return {path, personal ? folder_kind::personal : folder_kind::named};
  }
};

inline bool is_older(const lease_record& one, const lease_record& other) {
  return one.since != other.since ? one.since < other.since : one.name < other.name;
}

/// The leases that are held on `machine`, the oldest first. `tidy` removes those of dead jobs.
inline std::vector<lease_record> read_leases(const lock_folder& folder, const std::string& machine,
                                             bool tidy) {
  std::vector<lease_record> records;
  for (const held_file& file : folder.held_files(tidy)) {
    auto record = parse_lease(file.text);
    if (!record || record->machine != machine) continue;
    record->name = file.name;
    record->pid = file.holder;
    record->stopped = file.holder != 0 && is_stopped(file.holder);
    records.push_back(std::move(*record));
  }
  std::sort(records.begin(), records.end(), is_older);
  return records;
}

}  // namespace detail
REINS_NAMESPACE_END
