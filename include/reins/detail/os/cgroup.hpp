// Finds the folders of this process's cgroup and of its visible ancestors.
#pragma once

#include "platform.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../core/text.hpp"
#include "file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct cgroup_membership {
  int version;
  std::string path;
};

struct cgroup_mount {
  std::string root;  ///< The cgroup that appears at the mount point.
  std::string point;
};

struct cgroup_chain {
  int version = 0;
  std::vector<std::string> folders{};  ///< From the process's own cgroup up to the mount point.
  std::vector<std::string> skipped{};  ///< What could not be used, and why.
};

inline bool lists(std::string_view comma_separated, std::string_view name) {
  const std::vector<std::string_view> items = split(comma_separated, ",");
  return std::find(items.begin(), items.end(), name) != items.end();
}

/// Parses /proc/self/cgroup. On a hybrid host, a v1 hierarchy with the controller takes precedence.
inline std::optional<cgroup_membership> find_membership(std::string_view file,
                                                        std::string_view controller) {
  std::optional<cgroup_membership> unified;
  for (const std::string_view line : split(file, "\n")) {
    // The path may hold more colons.
    const std::size_t first = line.find(':');
    const std::size_t second = first == std::string::npos ? first : line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string path(line.substr(second + 1));
    if (lists(line.substr(first + 1, second - first - 1), controller)) return {{1, path}};
    if (starts_with(line, "0::")) unified = {2, path};
  }
  return unified;
}

/// mountinfo writes a blank or a backslash in a path as a backslash and three octal digits.
inline std::string unescape_mount_path(std::string_view field) {
  std::string path;
  for (std::size_t i = 0; i < field.size(); ++i) {
    const std::string_view code = field[i] == '\\' ? field.substr(i + 1, 3) : "";
    if (code.size() == 3 && code.find_first_not_of("01234567") == std::string::npos) {
      path += static_cast<char>((code[0] - '0') * 64 + (code[1] - '0') * 8 + (code[2] - '0'));
      i += 3;
    } else {
      path += field[i];
    }
  }
  return path;
}

/// Parses /proc/self/mountinfo. A mount that a later mount hides is left out.
inline std::vector<cgroup_mount> find_mounts(std::string_view file, int version,
                                             std::string_view controller) {
  std::vector<cgroup_mount> mounts;
  for (const std::string_view line : split(file, "\n")) {
    // Optional fields end at a lone dash. The type, the source and the options follow it.
    const std::size_t dash = line.find(version == 1 ? " - cgroup " : " - cgroup2 ");
    if (dash == std::string::npos) continue;
    if (version == 1 && !lists(line.substr(line.rfind(' ') + 1), controller)) continue;
    const std::vector<std::string_view> fields = split(line.substr(0, dash), " ");
    if (fields.size() < 5) continue;
    cgroup_mount mount{unescape_mount_path(fields[3]), unescape_mount_path(fields[4])};
    const auto hidden = std::find_if(mounts.begin(), mounts.end(), [&](const cgroup_mount& old) {
      return old.point == mount.point;
    });
    if (hidden != mounts.end()) mounts.erase(hidden);
    mounts.push_back(std::move(mount));
  }
  return mounts;
}

/// The folders from `path` up to the mount point. Empty if the mount does not show that cgroup.
inline std::vector<std::string> cgroup_folders(const cgroup_mount& mount, std::string_view path) {
  const std::vector<std::string_view> root = split(mount.root, "/");
  const std::vector<std::string_view> steps = split(path, "/");
  if (steps.size() < root.size()) return {};
  std::vector<std::string> folders{mount.point};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (i < root.size() ? steps[i] != root[i] : steps[i] == "..") return {};
    if (i >= root.size()) folders.insert(folders.begin(), folders[0] + '/' + std::string(steps[i]));
  }
  return folders;
}

inline cgroup_chain locate_cgroup(std::string_view cgroup_file, std::string_view mountinfo,
                                  std::string_view controller) {
  const auto member = find_membership(cgroup_file, controller);
  if (!member) return {};
  cgroup_chain chain{member->version};
  const auto mounts = find_mounts(mountinfo, member->version, controller);
  for (const cgroup_mount& mount : mounts) {
    std::vector<std::string> folders = cgroup_folders(mount, member->path);
    if (folders.size() > chain.folders.size()) chain.folders = std::move(folders);
  }
  if (!chain.folders.empty()) return chain;

  const std::string name = "cgroup " + escape(member->path);
  if (!mounts.empty() && starts_with(member->path, "/..")) {
    chain.folders = {mounts.back().point};
    chain.skipped = {name + " is outside this namespace; its root is read instead"};
  } else {
    chain.skipped = {name + " is not mounted here"};
  }
  return chain;
}

/// `root` is prefixed to every path, so that tests can use a folder of fixtures as the machine.
inline cgroup_chain read_cgroup_chain(std::string_view controller, const std::string& root) {
  if (root.empty() && !on_linux) return {};
  const file_contents cgroup = read_file(root + "/proc/self/cgroup");
  if (cgroup.missing()) return {};
  if (cgroup.error != 0) return {0, {}, {"/proc/self/cgroup: " + cgroup.reason()}};
  const file_contents mounts = read_file(root + "/proc/self/mountinfo");
  if (mounts.error != 0) return {0, {}, {"/proc/self/mountinfo: " + mounts.reason()}};
  return locate_cgroup(cgroup.text, mounts.text, controller);
}

}  // namespace detail
REINS_NAMESPACE_END
