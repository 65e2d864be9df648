// reins' list of GPUs, for the cases that cannot do without NVML.
#pragma once

#include <reins/gpu/devices.hpp>

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "case.hpp"

namespace contract {

/// Skips only if NVML is not installed: any other reason for a short list is a failure.
inline reins::gpu_list need_list() {
  reins::gpu_list list = reins::list_gpus();
  if (!list.complete) {
    need(::dlopen("libnvidia-ml.so.1", RTLD_LAZY) != nullptr, "NVML");
    throw std::runtime_error("list_gpus: " + list.problem);
  }
  return list;
}

/// `uuid` is CUDA's, which has no prefix.
inline reins::gpu_info listed(const reins::gpu_list& list, const std::string& uuid) {
  for (const reins::gpu_info& gpu : list.gpus) {
    if (gpu.uuid == "GPU-" + uuid || gpu.uuid == "MIG-" + uuid) return gpu;
  }
  throw std::runtime_error("CUDA shows " + uuid + ", which list_gpus lacks");
}

}  // namespace contract
