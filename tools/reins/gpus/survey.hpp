// What `reins gpus` finds out, from this machine or from a snapshot, and how it prints that.
#pragma once

#include <chrono>
#include <optional>
#include <reins/gpu/driver.hpp>
#include <reins/gpu/info.hpp>
#include <reins/gpu/mask.hpp>
#include <reins/versions/snapshot.hpp>
#include <string>

namespace cli {

struct gpu_survey {
  /// The driver that the loader chose. No value for a snapshot, whose GPUs have no known access or
  /// MIG mode either.
  std::optional<reins::driver_info> loaded{};
  reins::driver_facts driver{};
  reins::cuda_variables variables{};
  reins::gpu_list list{};
  reins::gpu_view view{};  ///< Its warnings are the survey's.
};

/// With `probe`, a forked child asks CUDA what cannot be known otherwise. `timeout` bounds that,
/// and NVML's answer, each. CUDA does not start in this process.
[[nodiscard]] gpu_survey survey_machine(bool probe, std::chrono::milliseconds timeout);

/// NVML can hang on a sick GPU, as nvidia-smi does. Its thread is then left behind.
[[nodiscard]] std::optional<reins::gpu_list> list_gpus_within(std::chrono::milliseconds timeout);

/// Reads nothing of this machine.
[[nodiscard]] gpu_survey survey_snapshot(const reins::snapshot& taken);

/// These end in a newline.
[[nodiscard]] std::string as_text(const gpu_survey& survey);
[[nodiscard]] std::string as_json(const gpu_survey& survey);

[[nodiscard]] inline std::string capability_text(const reins::gpu_info& gpu) {
  if (!gpu.capability) return {};
  return std::to_string(gpu.capability->major_version) + '.' +
         std::to_string(gpu.capability->minor_version);
}

}  // namespace cli
