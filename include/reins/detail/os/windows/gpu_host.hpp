// What the system itself tells about NVIDIA's driver and how it sees this process.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include "shared_library.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Windows has no such file, so the driver's DLL tells. It is not loaded for this.
inline bool has_gpu_device_file() { return shared_library::is_installed(cuda_driver_file); }

inline bool has_host_process_ids() { return true; }

}  // namespace detail
REINS_NAMESPACE_END

#endif
