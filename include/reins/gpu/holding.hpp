// Whether this process holds memory on a GPU, by the driver's own list of processes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "../core/size.hpp"
#include "../detail/driver/contexts.hpp"
#include "../detail/driver/process_memory.hpp"
#include "devices.hpp"

REINS_NAMESPACE_BEGIN

enum class answer { no, yes, unknown };

struct gpu_holding {
  answer holds = answer::unknown;
  std::optional<std::uint64_t> bytes{};  ///< If NVML reports it. Includes the context.
  std::string reason{};                  ///< Why the answer is not yes.

  [[nodiscard]] std::string text() const {
    if (holds == answer::yes) return bytes ? "yes, " + size_text(*bytes) : "yes";
    return (holds == answer::no ? "no: " : "unknown: ") + reason;
  }
};

namespace detail {

inline gpu_holding judge_holding(const gpu_info& gpu, const own_process& self) {
  if (!gpu.processes) return {answer::unknown, {}, "NVML does not list this GPU's processes"};
  if (const gpu_process* own = find_own_entry(*gpu.processes, self))
    return {answer::yes, own->bytes};
  if (self.has_context) {
    return {answer::unknown,
            {},
            "this process has a context there, but NVML does not list it under its own id, as in a "
            "container or under MPS"};
  }
  if (self.has_host_ids) return {answer::no, {}, "NVML does not list this process there"};
  return {answer::unknown, {}, "in a container, NVML's process ids differ from ours"};
}

}  // namespace detail

/// Whether this process holds memory on `gpu`. It does not start CUDA or make a context. Once CUDA
/// has started, it throws invalid_request if there is no such GPU. Thread-safe.
[[nodiscard]] inline gpu_holding holds_gpu_memory(cuda_index gpu) {
  namespace cu = detail::cu;
  const cu::functions* const driver = detail::started_driver();
  if (driver == nullptr) return {answer::no, {}, "CUDA has not started in this process"};

  const cu::device device = detail::device_at(*driver, gpu);
  cu::device current = 0;
  const bool has_context = detail::has_primary_context(*driver, device) ||
                           (driver->context_device(&current) == cu::success && current == device);
  const detail::own_process self{static_cast<std::uint32_t>(detail::process_id()),
                                 detail::has_host_process_ids(), has_context};

  const gpu_list list = list_gpus();
  const std::string uuid = detail::device_uuid(*driver, device);
  for (const gpu_info& each : list.gpus) {
    if (detail::has_uuid(each, uuid)) return detail::judge_holding(each, self);
  }
  return {answer::unknown, {}, list.complete ? "NVML does not list this GPU" : list.problem};
}

REINS_NAMESPACE_END
