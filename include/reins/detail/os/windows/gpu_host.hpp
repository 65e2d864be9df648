// Facts about NVIDIA's driver that the operating system gives, without loading the driver.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include "shared_library.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Windows has no device file, so this looks for the driver's DLL, without loading it.
inline bool has_gpu_device_file() { return shared_library::is_installed(cuda_driver_file); }

inline bool has_host_process_ids() { return true; }

}  // namespace detail
REINS_NAMESPACE_END

#endif
