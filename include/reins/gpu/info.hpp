// What is known about a machine's GPUs, as plain values. No value, or an empty text, is unknown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "index.hpp"

REINS_NAMESPACE_BEGIN

struct compute_capability {
  int major_version;
  int minor_version;
};

/// In bytes. What the driver reserves is neither free nor, from driver 510, used.
struct gpu_memory_use {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

struct gpu_process {
  std::uint32_t id;  ///< As the driver sees it, which in a container is often the host's.
  std::optional<std::uint64_t> bytes;
};

enum class gpu_access {
  shared,
  exclusive,   ///< Its compute mode lets in one process at a time.
  prohibited,  ///< Its compute mode lets in none, though CUDA counts it.
  forbidden,   ///< This process may not open it, as under a cgroup. CUDA does not count it.
  lost,        ///< It has fallen off the bus, or does not answer.
};

/// Where a MIG instance lies in its GPU.
struct mig_slice {
  std::string gpu_uuid;
  unsigned gpu_instance;
  unsigned compute_instance;
};

/// A GPU, or a MIG instance of one.
struct gpu_info {
  std::optional<nvml_index> index{};  ///< A MIG instance has its GPU's.
  /// The number that names it in CUDA_VISIBLE_DEVICES, under the present CUDA_DEVICE_ORDER.
  std::optional<int> mask_index{};
  std::string name{};
  std::string uuid{};         ///< With "GPU-" or "MIG-" in front.
  std::string pci_address{};  ///< As Linux writes it: "0000:3b:00.0".
  std::optional<compute_capability> capability{};
  std::optional<gpu_memory_use> memory{};
  std::optional<int> load{};  ///< The percentage of the last second or less that a kernel ran.
  std::optional<std::vector<gpu_process>> processes{};  ///< Those with a CUDA context on it.
  gpu_access access = gpu_access::shared;
  bool partitioned = false;        ///< MIG is on, so CUDA uses its instances in its place.
  std::optional<mig_slice> mig{};  ///< It is an instance.

  [[nodiscard]] bool reachable() const {
    return access != gpu_access::forbidden && access != gpu_access::lost;
  }
};

struct gpu_list {
  /// In nvidia-smi's order, and then the MIG instances.
  std::vector<gpu_info> gpus{};
  bool complete = false;  ///< The machine has no others.
  std::string problem{};  ///< Why it is not complete.
  std::string driver_version{};
};

/// One device that a CUDA program sees.
struct visible_gpu {
  std::string entry{};  ///< How a mask names it: a plain index, or a UUID.
  /// Which of gpu_list::gpus it is. No value where that cannot be known without asking CUDA.
  std::optional<std::size_t> position{};
};

/// The devices that a CUDA program sees.
struct gpu_view {
  std::vector<visible_gpu> gpus{};  ///< gpus[i] is cuda_index{i}.
  bool exact = true;                ///< If not, only CUDA can tell whether it shows just these.
  /// Where the mask does not do what its author must have meant, or CUDA could not be asked.
  std::vector<std::string> warnings{};

  /// Whether it is exact, and each device is known.
  [[nodiscard]] bool settled() const {
    for (const visible_gpu& gpu : gpus) {
      if (!gpu.position) return false;
    }
    return exact;
  }
};

REINS_NAMESPACE_END
