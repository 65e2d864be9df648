// Lists the machine's GPUs through NVML, which does not start CUDA.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../detail/driver/nvml.hpp"
#include "../detail/os/environment.hpp"
#include "info.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* order_variable = "CUDA_DEVICE_ORDER";
inline constexpr const char* pci_order = "PCI_BUS_ID";

/// "NVIDIA H100, nvidia-smi's 2, GPU-..., PCI 0000:3b:00.0"
inline std::string describe_gpu(const gpu_info& gpu) {
  std::string text = gpu.name.empty() ? "a GPU" : gpu.name;
  if (gpu.index) text += ", nvidia-smi's " + std::to_string(gpu.index->value());
  if (!gpu.uuid.empty()) text += ", " + gpu.uuid;
  return gpu.pci_address.empty() ? text : text + ", PCI " + gpu.pci_address;
}

/// Whether CUDA counts exactly the reachable GPUs. No document says how it counts a lost one, and
/// under MIG that depends on the driver.
inline bool is_countable(const gpu_list& list) {
  for (const gpu_info& gpu : list.gpus) {
    if (gpu.access == gpu_access::lost || gpu.partitioned) return false;
  }
  return list.complete;
}

inline int reachable_count(const gpu_list& list) {
  int count = 0;
  for (const gpu_info& gpu : list.gpus) count += gpu.reachable() && !gpu.mig ? 1 : 0;
  return count;
}

/// The number that CUDA gives `gpu` under CUDA_DEVICE_ORDER=PCI_BUS_ID, where that is certain.
inline std::optional<int> pci_rank(const gpu_info& gpu, const gpu_list& list) {
  if (!is_countable(list) || !gpu.reachable()) return std::nullopt;
  int rank = 0;
  for (const gpu_info& other : list.gpus) {
    if (&other == &gpu || !other.reachable()) continue;
    const std::string& theirs = other.pci_address;
    const std::string& own = gpu.pci_address;
    if (theirs.empty() || own.empty() || theirs == own) return std::nullopt;
    rank += (theirs.size() != own.size() ? theirs.size() < own.size() : theirs < own) ? 1 : 0;
  }
  return rank;
}

/// By default CUDA puts the GPU that it guesses is fastest first, and promises nothing of the rest,
/// even if all are alike. So only one GPU, or PCI order, can be numbered without asking it.
inline void number_for_masks(gpu_list& list, const std::optional<std::string>& order) {
  if (order != pci_order && reachable_count(list) > 1) return;
  for (gpu_info& gpu : list.gpus) gpu.mask_index = pci_rank(gpu, list);
}

inline void list_instances(const nvml_session& session, nvml::device device, gpu_info& gpu,
                           std::vector<gpu_info>& instances) {
  const nvml::functions& api = session.api();
  unsigned mode = 0;
  unsigned pending = 0;
  unsigned slot_count = 0;
  gpu.partitioned =
      api.mig_mode(device, &mode, &pending) == nvml::success && mode == nvml::mig_enabled;
  if (!gpu.partitioned || api.mig_slots(device, &slot_count) != nvml::success) return;
  for (unsigned slot = 0; slot < slot_count; ++slot) {
    nvml::device handle = nullptr;
    if (api.mig_at(device, slot, &handle) != nvml::success) continue;
    gpu_info instance = session.describe(handle);
    instance.index = gpu.index;
    instance.pci_address = gpu.pci_address;
    instance.capability = gpu.capability;
    instance.mig = mig_slice{gpu.uuid, 0, 0};
    api.gpu_instance(handle, &instance.mig->gpu_instance);
    api.compute_instance(handle, &instance.mig->compute_instance);
    instances.push_back(std::move(instance));
  }
}

}  // namespace detail

/// Every GPU of the machine, whatever the mask. One that is lost or forbidden is listed as such.
/// Without a working NVML the list is empty, and says why. Thread-safe.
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
      detail::list_instances(session, device, gpu, instances);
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
