// Facts about GPUs, read from the driver because asking LibTorch would make a context.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../../gpu/start.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline bool gpu_has_context(int gpu) {
  const cu::functions& driver = start_driver();
  return has_primary_context(driver, device_at(driver, cuda_index{gpu}));
}

inline std::uint64_t gpu_total_memory(int gpu) {
  const cu::functions& driver = start_driver();
  std::size_t total = 0;
  check(driver, driver.device_total(&total, device_at(driver, cuda_index{gpu})),
        "read the size of the GPU's memory");
  return total;
}

/// Expandable segments are one setting for all GPUs, and need virtual memory management on each.
inline bool all_have_virtual_memory(int gpu_count) {
  const cu::functions& driver = start_driver();
  for (int gpu = 0; gpu < gpu_count; ++gpu) {
    int supported = 0;
    driver.device_attribute(&supported, cu::has_virtual_memory, device_at(driver, cuda_index{gpu}));
    if (supported == 0) return false;
  }
  return true;
}

}  // namespace detail
REINS_NAMESPACE_END
