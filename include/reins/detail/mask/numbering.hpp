// How CUDA counts and numbers the GPUs that NVML lists.
#pragma once

#include <optional>
#include <string>

#include "../../gpu/info.hpp"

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

/// Whether CUDA counts exactly the reachable GPUs. How it counts a lost GPU is not documented, and
/// under MIG the count depends on the driver.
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

/// By default CUDA puts the fastest GPU first and leaves the order of the rest unspecified, even if
/// all are the same model. So indices are known without asking CUDA only for a single GPU or under
/// PCI order.
inline void number_for_masks(gpu_list& list, const std::optional<std::string>& order) {
  if (order != pci_order && reachable_count(list) > 1) return;
  for (gpu_info& gpu : list.gpus) gpu.mask_index = pci_rank(gpu, list);
}

}  // namespace detail
REINS_NAMESPACE_END
