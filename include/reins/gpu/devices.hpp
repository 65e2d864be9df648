// Lists the machine's GPUs through NVML, which does not start CUDA.
#pragma once

#include <utility>
#include <vector>

#include "../detail/driver/nvml.hpp"
#include "../detail/mask/numbering.hpp"
#include "../detail/os/environment.hpp"
#include "info.hpp"

REINS_NAMESPACE_BEGIN

/// Every GPU of the machine, whatever the mask. Lost and forbidden GPUs are listed too. Without a
/// working NVML the list is empty, and `problem` says why. Thread-safe.
[[nodiscard]] inline gpu_list list_gpus() {
  namespace nvml = detail::nvml;
  const detail::nvml_session session;
  if (!session.problem().empty()) return {{}, false, session.problem()};
  gpu_list list{{}, true, {}, session.driver_version()};
  unsigned count = 0;
  if (const nvml::result code = session.api().device_count(&count); code != nvml::success) {
    list.complete = false;
    list.problem = "NVML cannot count the GPUs: " + detail::nvml_session::meaning(code);
    return list;
  }

  std::vector<gpu_info> instances;
  for (unsigned i = 0; i < count; ++i) {
    nvml::device device = nullptr;
    const nvml::result code = session.api().device_at(i, &device);
    gpu_info gpu = code == nvml::success ? session.describe(device) : gpu_info{};
    gpu.index = nvml_index{i};
    if (code == nvml::success) {
      detail::list_mig_instances(session, device, gpu, instances);
    } else {
      const bool refused = code == nvml::no_permission || code == nvml::blocked_by_system;
      gpu.access = refused ? gpu_access::forbidden : gpu_access::lost;
    }
    list.gpus.push_back(std::move(gpu));
  }
  for (gpu_info& instance : instances) list.gpus.push_back(std::move(instance));
  detail::number_for_masks(list, detail::get_variable(detail::order_variable));
  return list;
}

REINS_NAMESPACE_END
