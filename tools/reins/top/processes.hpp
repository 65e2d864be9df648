// What the system says of every process, at one moment.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <reins/cpu/available.hpp>
#include <reins/detail/os/file.hpp>
#include <string>
#include <vector>

namespace cli {

/// Times are in seconds since the thread or process started.
struct thread_sample {
  std::string name{};
  double ran = 0;
  std::optional<double> waited{};  ///< For a CPU, where the kernel counts that.
  bool runnable = false;
};

struct process_sample {
  int parent = 0;
  std::int64_t started = 0;  ///< Tells it from an earlier process with the same id.
  std::string name{};
  bool ended = false;     ///< Its parent has yet to collect it.
  double ran = 0;         ///< Threads that have ended among them.
  double reaped_ran = 0;  ///< The children that it has collected, and theirs. Not on Windows.
  std::map<int, thread_sample> threads{};
  reins::detail::cpu_quotas cgroups{};
};

struct machine_sample {
  std::chrono::steady_clock::time_point time{};
  std::map<int, process_sample> processes{};
  std::map<std::string, double> throttled{};  ///< Seconds, by the folder of each quota.

  /// Null unless it is there and is the same process as `like`.
  [[nodiscard]] const process_sample* find(int id, const process_sample& like) const {
    const auto found = processes.find(id);
    return found != processes.end() && found->second.started == like.started ? &found->second
                                                                             : nullptr;
  }
};

/// Of `root` and its descendants, or else of all but the kernel's processes. This one is left out.
/// A process that is in `previous` stays in the tree when its parent ends.
[[nodiscard]] machine_sample sample_machine(std::optional<int> root,
                                            const machine_sample& previous);

/// The part of sample_machine that drops the processes outside the tree.
void keep_tree(int root, const machine_sample& previous, std::map<int, process_sample>& processes);

/// The process that a process or thread id belongs to.
[[nodiscard]] std::optional<int> process_of(int id);

[[nodiscard]] std::vector<std::string> command_of(int process);

/// "NAME=value", with a null after each: on Linux as it started, and on Windows as they are now.
[[nodiscard]] reins::detail::file_contents variables_of(int process);

/// A path of `process`, for this process to open. `path` is not empty.
[[nodiscard]] std::string path_from_root_of(int process, const std::string& path);
[[nodiscard]] std::string path_from_folder_of(int process, const std::string& path);

/// For a job that `process` leads and that may run on `cpus`.
[[nodiscard]] reins::detail::cpu_facts cpu_facts_of(int process, const process_sample& sample,
                                                    const reins::detail::cpu_set& cpus);

}  // namespace cli
