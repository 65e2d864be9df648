// Facts about NVIDIA's driver that the operating system gives, without loading the driver.
#pragma once

#include "linux/gpu_host.hpp"
#include "platform.hpp"
#include "windows/gpu_host.hpp"

#if REINS_OS_OTHER

REINS_NAMESPACE_BEGIN
namespace detail {

inline bool has_gpu_device_file() { return false; }
inline bool has_host_process_ids() { return false; }

}  // namespace detail
REINS_NAMESPACE_END

#endif
