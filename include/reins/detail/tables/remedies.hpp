// The file names and fixes in findings that differ between Linux and Windows.
#pragma once

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

/// A fix that ends in a command has no full stop, so that the command can be copied.
struct remedies {
  const char* driver_file;
  const char* library_path;  ///< The variable that lists folders for the loader to search.
  const char* library_folder;
  const char* find_driver_file;
  const char* remove_stub;
  const char* see_log;
  const char* see_gpu;
  const char* revive_gpu;
  const char* allow_programs;
  const char* start_fabric;
  const char* install_compiler;
  const char* unset_mask;
  const char* drop_folder;
};

inline constexpr remedies linux_remedies{
    "libcuda.so.1",
    "LD_LIBRARY_PATH",
    "lib",
    "ldconfig -p | grep libcuda",
    "Take the stubs folder off the library path: export LD_LIBRARY_PATH=$(echo "
    "\"$LD_LIBRARY_PATH\" | tr : '\\n' | grep -v stubs | paste -sd:)",
    "See what the kernel says, and reboot if it names a fault: sudo dmesg | grep -E 'NVRM|Xid'",
    "See whether the kernel module is loaded and has a GPU: nvidia-smi",
    "Check its power and its slot, and: sudo reboot",
    "Allow programs again: sudo nvidia-smi -c DEFAULT",
    "Start the Fabric Manager of the driver's own version: sudo systemctl start "
    "nvidia-fabricmanager",
    "Install it again, with libnvidia-ptxjitcompiler. ",
    "unset CUDA_VISIBLE_DEVICES",
    "Take that folder off the library path, or: unset LD_LIBRARY_PATH"};

inline constexpr remedies windows_remedies{
    "nvcuda.dll",
    "PATH",
    "bin",
    "where.exe nvcuda.dll",
    "Remove that file, and install NVIDIA's driver.",
    "See the GPU in Device Manager, and the events of nvlddmkm in Event Viewer. Restart Windows if "
    "either names a fault.",
    "See whether the GPU is enabled in Device Manager, and listed by: nvidia-smi",
    "Check its power and its slot, and restart Windows.",
    "Allow programs again, as an administrator: nvidia-smi -c DEFAULT",
    "Restart Windows, and wait for the GPUs to be ready.",
    "Install it again. ",
    "set CUDA_VISIBLE_DEVICES=",
    "Take that folder off PATH."};

}  // namespace detail::tables
REINS_NAMESPACE_END
