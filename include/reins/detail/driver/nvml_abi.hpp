// What reins uses of NVML's interface, declared without the toolkit.
// tests/gpu/driver/abi_test.cpp compares all of it with nvml.h.
#pragma once

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::nvml {

using result = int;

/// Has a name of its own, because releases of nvml.h define NVML's type in different ways.
struct device_handle;
using device = device_handle*;

struct pci_info {
  char short_address[16];
  unsigned domain;
  unsigned bus;
  unsigned slot;
  unsigned device_id;
  unsigned subsystem_id;
  char address[32];
};

/// Counts what the driver reserves as used.
struct old_memory_info {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

struct memory_info {
  unsigned version;
  unsigned long long total;
  unsigned long long reserved;
  unsigned long long free;
  unsigned long long used;
};

struct utilization {
  unsigned gpu;
  unsigned memory;
};

/// Every later layout starts with these two.
struct old_process_info {
  unsigned pid;
  unsigned long long bytes;
};

struct process_info {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

// NOLINTBEGIN(bugprone-macro-parentheses)

/// X(our name, the header's name, value)
#define REINS_NVML_CONSTANTS(X)                               \
  X(success, NVML_SUCCESS, 0)                                 \
  X(no_permission, NVML_ERROR_NO_PERMISSION, 4)               \
  X(too_small, NVML_ERROR_INSUFFICIENT_SIZE, 7)               \
  X(not_loaded, NVML_ERROR_DRIVER_NOT_LOADED, 9)              \
  X(timed_out, NVML_ERROR_TIMEOUT, 10)                        \
  X(no_function, NVML_ERROR_FUNCTION_NOT_FOUND, 13)           \
  X(gpu_lost, NVML_ERROR_GPU_IS_LOST, 15)                     \
  X(blocked_by_system, NVML_ERROR_OPERATING_SYSTEM, 17)       \
  X(version_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH, 18) \
  X(unknown_error, NVML_ERROR_UNKNOWN, 999)                   \
  X(not_available, NVML_VALUE_NOT_AVAILABLE, -1)              \
  X(name_size, NVML_DEVICE_NAME_V2_BUFFER_SIZE, 96)           \
  X(uuid_size, NVML_DEVICE_UUID_V2_BUFFER_SIZE, 96)           \
  X(version_size, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE, 80) \
  X(memory_info_version, nvmlMemory_v2, 0x2000028)            \
  X(mode_default, NVML_COMPUTEMODE_DEFAULT, 0)                \
  X(mode_prohibited, NVML_COMPUTEMODE_PROHIBITED, 2)          \
  X(mig_enabled, NVML_DEVICE_MIG_ENABLE, 1)

/// X(our name, the symbol, parameters). The suffix of a symbol pins its ABI.
#define REINS_NVML_FUNCTIONS(X)                                                                  \
  X(init, nvmlInit_v2, ())                                                                       \
  X(shutdown, nvmlShutdown, ())                                                                  \
  X(driver_version, nvmlSystemGetDriverVersion, (char*, unsigned))                               \
  X(device_count, nvmlDeviceGetCount_v2, (unsigned*))                                            \
  X(device_at, nvmlDeviceGetHandleByIndex_v2, (unsigned, device*))                               \
  X(name, nvmlDeviceGetName, (device, char*, unsigned))                                          \
  X(uuid, nvmlDeviceGetUUID, (device, char*, unsigned))                                          \
  X(capability, nvmlDeviceGetCudaComputeCapability, (device, int*, int*))                        \
  X(pci, nvmlDeviceGetPciInfo_v3, (device, pci_info*))                                           \
  X(memory, nvmlDeviceGetMemoryInfo_v2, (device, memory_info*))                                  \
  X(old_memory, nvmlDeviceGetMemoryInfo, (device, old_memory_info*))                             \
  X(load, nvmlDeviceGetUtilizationRates, (device, utilization*))                                 \
  X(compute_mode, nvmlDeviceGetComputeMode, (device, int*))                                      \
  X(processes, nvmlDeviceGetComputeRunningProcesses_v3, (device, unsigned*, process_info*))      \
  X(processes_v2, nvmlDeviceGetComputeRunningProcesses_v2, (device, unsigned*, process_info*))   \
  X(old_processes, nvmlDeviceGetComputeRunningProcesses, (device, unsigned*, old_process_info*)) \
  X(mig_mode, nvmlDeviceGetMigMode, (device, unsigned*, unsigned*))                              \
  X(mig_slots, nvmlDeviceGetMaxMigDeviceCount, (device, unsigned*))                              \
  X(mig_at, nvmlDeviceGetMigDeviceHandleByIndex, (device, unsigned, device*))                    \
  X(gpu_instance, nvmlDeviceGetGpuInstanceId, (device, unsigned*))                               \
  X(compute_instance, nvmlDeviceGetComputeInstanceId, (device, unsigned*))

#define REINS_CONSTANT(name, theirs, value) inline constexpr int name = value;
REINS_NVML_CONSTANTS(REINS_CONSTANT)
#undef REINS_CONSTANT

inline constexpr const char* error_text_symbol = "nvmlErrorString";
using error_text = const char*(result);

/// A function that the library lacks returns no_function.
struct functions {
#define REINS_FUNCTION(name, symbol, parameters) result(*name) parameters;
  REINS_NVML_FUNCTIONS(REINS_FUNCTION)
#undef REINS_FUNCTION
};

// NOLINTEND(bugprone-macro-parentheses)

}  // namespace detail::nvml
REINS_NAMESPACE_END
