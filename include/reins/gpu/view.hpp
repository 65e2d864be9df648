// Which GPUs this process sees: by the mask, or by asking CUDA without starting it here.
#pragma once

#include <chrono>
#include <utility>

#include "../detail/driver/enumeration.hpp"
#include "../detail/os/child.hpp"
#include "../detail/os/environment.hpp"
#include "devices.hpp"
#include "driver.hpp"
#include "mask.hpp"

REINS_NAMESPACE_BEGIN

/// The GPUs that this process sees: CUDA's own answer if CUDA has started, and otherwise what the
/// mask implies. `list` comes from list_gpus(); devices that NVML did not list are appended to it.
/// This does not start CUDA.
[[nodiscard]] inline gpu_view current_gpu_view(gpu_list& list) {
  gpu_view read = read_gpu_mask(detail::get_variable(detail::mask_variable), list);
  if (detail::started_driver() != nullptr) {
    return detail::settle_view(std::move(read), detail::enumerate_devices(), list, false);
  }
  detail::warn_of_unknown_order(read);
  return read;
}

/// Like current_gpu_view, but if that view is not settled, a forked child starts CUDA and reports
/// what it sees. That takes as long as CUDA takes to start, and leaves this process unchanged. If
/// the child fails or exceeds `timeout`, the view is not exact and has a warning. Windows has no
/// fork, so there this only adds a warning.
[[nodiscard]] inline gpu_view probe_gpu_view(
    gpu_list& list, std::chrono::milliseconds timeout = std::chrono::seconds(30)) {
  gpu_view view = current_gpu_view(list);
  if (view.settled() || find_driver().state != driver_state::not_known_to_be_started) return view;
  if (!detail::child_is_a_process) {
    view.warnings.emplace_back(
        "which GPU has which number is not checked, since that would start CUDA in this process: "
        "set CUDA_DEVICE_ORDER=PCI_BUS_ID, or put UUIDs in the mask");
    return view;
  }
  const detail::child_answer answer = detail::ask_child(&detail::enumerate_devices, timeout);
  if (answer.failure.empty()) return detail::settle_view(std::move(view), answer.text, list, true);
  view.exact = false;
  view.warnings.push_back("a child process was to start CUDA, but " + answer.failure);
  return view;
}

REINS_NAMESPACE_END
