// Machines written out as values, for the decisions that read nothing else.
#pragma once

#include <cstdint>
#include <string>

#include <reins/gpu/mask.hpp>

namespace machines {

constexpr std::uint64_t gib = std::uint64_t{1} << 30U;

/// The first four are those of the stand-in driver and of masks.csv.
inline std::string uuid(int gpu) {
  const char* const starts[] = {"a1", "a2", "b3", "c4", "15", "26", "37", "48"};
  return std::string("GPU-") + starts[gpu] + "000000-0000-0000-0000-00000000000" +
         std::to_string(gpu);
}

inline const std::string first_instance = "MIG-d5000000-0000-0000-0000-000000000004";
inline const std::string second_instance = "MIG-e6000000-0000-0000-0000-000000000005";

/// Idle GPUs of 16 GiB, as NVML lists them when CUDA's order is not known.
inline reins::gpu_list unordered(int count) {
  reins::gpu_list list{{}, true, {}, "580.65.06"};
  for (int i = 0; i < count; ++i) {
    reins::gpu_info gpu{reins::nvml_index{i}, {}, "Card " + std::to_string(i), uuid(i)};
    gpu.pci_address = "0000:" + std::to_string(10 + i) + ":00.0";
    gpu.memory = reins::gpu_memory_use{16 * gib, 16 * gib, 0};
    gpu.load = 0;
    gpu.processes.emplace();
    list.gpus.push_back(gpu);
  }
  return list;
}

inline reins::gpu_list ordered(int count) {
  reins::gpu_list list = unordered(count);
  for (reins::gpu_info& gpu : list.gpus) gpu.mask_index = gpu.index->value();
  return list;
}

/// Four GPUs, the first split in two. The instances are at positions 4 and 5.
inline reins::gpu_list with_mig(const std::string& driver) {
  reins::gpu_list list = unordered(4);
  list.driver_version = driver;
  unsigned slice = 0;
  for (const std::string& name : {first_instance, second_instance}) {
    reins::gpu_info instance = list.gpus[0];
    instance.uuid = name;
    instance.load.reset();
    instance.mig = reins::mig_slice{uuid(0), ++slice, 0};
    list.gpus.push_back(instance);
  }
  list.gpus[0].partitioned = true;
  return list;
}

/// "2 0", "none", or a "?" for each device that is not known.
inline std::string positions(const std::vector<reins::visible_gpu>& gpus) {
  std::string text;
  for (const reins::visible_gpu& gpu : gpus) {
    text += (text.empty() ? "" : " ") + (gpu.position ? std::to_string(*gpu.position) : "?");
  }
  return text.empty() ? "none" : text;
}

}  // namespace machines
