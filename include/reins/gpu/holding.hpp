// Whether this process holds memory on a GPU, by the driver's own list of processes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "../core/size.hpp"
#include "../detail/os/gpu_host.hpp"
#include "../detail/os/process.hpp"
#include "devices.hpp"
#include "start.hpp"
#include "view.hpp"

REINS_NAMESPACE_BEGIN

enum class answer { no, yes, unknown };

struct gpu_holding {
  answer holds = answer::unknown;
  std::optional<std::uint64_t> bytes{};  ///< The context's own among them, where NVML tells.
  std::string reason{};                  ///< For any answer but yes.

  [[nodiscard]] std::string text() const {
    if (holds == answer::yes) return bytes ? "yes, " + size_text(*bytes) : "yes";
    return (holds == answer::no ? "no: " : "unknown: ") + reason;
  }
};

namespace detail {

struct own_process {
  std::uint32_t id;
  bool has_host_ids;  ///< The driver lists processes by the ids that they have here.
  bool has_context;   ///< On the GPU in question.
};

inline gpu_holding judge_holding(const gpu_info& gpu, const own_process& self) {
  if (!gpu.processes) return {answer::unknown, {}, "NVML does not list this GPU's processes"};
  for (const gpu_process& process : *gpu.processes) {
    // Under other ids, a match alone may be chance.
    if (process.id == self.id && (self.has_host_ids || self.has_context)) {
      return {answer::yes, process.bytes};
    }
  }
  if (self.has_context) {
    return {answer::unknown,
            {},
            "this process has a context there, but NVML does not list it under its own id, as in a "
            "container or under MPS"};
  }
  if (self.has_host_ids) return {answer::no, {}, "NVML does not list this process there"};
  return {answer::unknown, {}, "in a container, NVML's process ids differ from ours"};
}

/// The bytes that this process holds on a GPU where it has a context. It keeps NVML started, so
/// each reading is one call.
class holding_meter {
 public:
  holding_meter(const cu::functions& driver, cu::device device) {
    if (!session_.problem().empty()) return;
    const std::string uuid = device_uuid(driver, device);
    const nvml::functions& api = session_.api();
    const auto consider = [&](nvml::device each) {
      if (has_uuid(session_.describe(each), uuid)) device_ = each;
    };
    unsigned count = 0;
    api.device_count(&count);
    for (unsigned i = 0; i < count && device_ == nullptr; ++i) {
      nvml::device whole = nullptr;
      if (api.device_at(i, &whole) != nvml::success) continue;
      consider(whole);
      unsigned slot_count = 0;
      api.mig_slots(whole, &slot_count);
      for (unsigned slot = 0; slot < slot_count && device_ == nullptr; ++slot) {
        nvml::device instance = nullptr;
        if (api.mig_at(whole, slot, &instance) == nvml::success) consider(instance);
      }
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> read() const {
    gpu_info gpu;
    if (device_ != nullptr) gpu.processes = session_.processes(device_);
    const own_process self{static_cast<std::uint32_t>(process_id()), has_host_process_ids(), true};
    const gpu_holding found = judge_holding(gpu, self);
    // Under other ids a lone process is this one, or an MPS server that holds at least as much.
    const bool alone = gpu.processes && gpu.processes->size() == 1;
    return found.holds != answer::yes && alone ? gpu.processes->front().bytes : found.bytes;
  }

 private:
  nvml_session session_;
  nvml::device device_ = nullptr;
};

}  // namespace detail

/// It does not start CUDA or make a context. Once CUDA has started, it throws invalid_request if
/// there is no such GPU. Thread-safe.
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
