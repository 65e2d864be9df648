// Measures one interval after another.
#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <optional>
#include <reins/cpu/available.hpp>
#include <reins/gpu/info.hpp>
#include <reins/share/leases.hpp>
#include <vector>

#include "top/crowding.hpp"
#include "top/processes.hpp"
#include "top/usage.hpp"

namespace cli {

struct reading {
  usage used{};
  /// The root's, or else this process's own.
  reins::cpu_allowance allowance{};
  std::vector<crowding> crowded{};
  /// In the folder that the root names, or else in the one that a job started here would use.
  reins::lease_list leases{};
  reins::gpu_list gpus{};  ///< While NVML is slow to answer, an earlier list or none.
  bool host_ids = false;   ///< NVML names processes by the ids that they have here.

  /// What `process` holds on `gpu`. No value where that cannot be known.
  [[nodiscard]] std::optional<std::uint64_t> bytes_on(const reins::gpu_info& gpu,
                                                      int process) const;
  /// The same for all of `used.processes`.
  [[nodiscard]] std::optional<std::uint64_t> bytes_on(const reins::gpu_info& gpu) const;
  /// The same on all GPUs.
  [[nodiscard]] std::optional<std::uint64_t> gpu_bytes_of(int process) const;
};

class watch {
 public:
  /// Starts the first interval, for `root` and its descendants or else for the machine.
  explicit watch(std::optional<int> root);

  /// Ends an interval and starts the next. It waits for NVML for `patience` at most. No value once
  /// the root has ended.
  [[nodiscard]] std::optional<reading> lap(std::chrono::milliseconds patience);

 private:
  std::optional<int> root_;
  machine_sample start_;
  std::future<reins::gpu_list> asked_;
  reins::gpu_list gpus_;
};

}  // namespace cli
