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

/// What this process sees: CUDA's own answer if it has started, and otherwise a reading of the
/// mask. `list` is from list_gpus(), and gains any device that only CUDA knows of. It starts
/// nothing.
[[nodiscard]] inline gpu_view current_gpu_view(gpu_list& list) {
  gpu_view read = read_gpu_mask(detail::get_variable(detail::mask_variable), list);
  if (detail::started_driver() != nullptr) {
    return detail::settle_view(std::move(read), detail::enumerate_devices(), list, false);
  }
  detail::warn_of_unknown_order(read);
  return read;
}

/// As current_gpu_view, but if that is not settled, a forked child starts CUDA and answers, so this
/// process stays as it was. That takes as long as CUDA takes to start. If the child fails or
/// outlasts `timeout`, the view is not exact, and gains a warning. Windows has no fork, so there it
/// only gains a warning.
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
