// Reads the driver, the GPUs and the container from Linux's own files, without a working driver.
//
// `root` is put before every path. It is empty for this machine, and a fixture's folder in tests.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../../gpu/info.hpp"
#include "../core/text.hpp"
#include "../core/version.hpp"
#include "../os/environment.hpp"
#include "../os/file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The rest of the first line that starts with `key`, or empty if no line does.
inline std::string line_after(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, "\n")) {
    if (starts_with(line, key)) return std::string(trim(line.substr(key.size())));
  }
  return {};
}

/// The names in `folder` that start with `prefix`, in ascending order, without "." and "..".
inline std::vector<std::string> sorted_names(const std::string& folder,
                                             std::string_view prefix = "") {
  std::vector<std::string> names;
  for (const std::string& name : list_folder(folder)) {
    if (name != "." && name != ".." && starts_with(name, prefix)) names.push_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// The version of NVIDIA's kernel module, or empty if it is not loaded.
inline std::string kernel_module_version(const std::string& root) {
  if (const version found(read_file(root + "/sys/module/nvidia/version").text); found) {
    return found.text();
  }
  // The words before the version differ between the open module and the closed one.
  const std::string line =
      line_after(read_file(root + "/proc/driver/nvidia/version").text, "NVRM version:");
  for (const std::string_view word : split(line, " \t")) {
    if (const version found(word); found.size() > 1) return found.text();
  }
  return {};
}

/// No value if there is no sign of a container and the cgroups of process 1 cannot be read.
inline std::optional<bool> is_container(const std::string& root, const environment& variables) {
  for (const char* const mark :
       {"/.dockerenv", "/run/.containerenv", "/.singularity.d", "/run/systemd/container"}) {
    if (file_exists(root + mark)) return true;
  }
  for (const char* const name : {"container", "KUBERNETES_SERVICE_HOST", "ENROOT_PID"}) {
    if (!variables[name].empty()) return true;
  }
  const file_contents groups = read_file(root + "/proc/1/cgroup");
  if (groups.error != 0) return std::nullopt;
  for (const char* const runtime : {"/docker", "/kubepods", "/lxc", "/libpod", "containerd"}) {
    if (contains(groups.text, runtime)) return true;
  }
  return false;
}

/// The GPUs that the kernel module drives, in PCI order. Reading these files calls into the module,
/// so it can hang.
inline std::vector<gpu_info> kernel_module_gpus(const std::string& root) {
  const std::string folder = root + "/proc/driver/nvidia/gpus/";
  std::vector<gpu_info> gpus;
  for (const std::string& address : sorted_names(folder)) {
    const std::string text = read_file(folder + address + "/information").text;
    gpu_info gpu;
    gpu.pci_address = lower(address);
    // A GPU that the module has not started may have no name and no UUID.
    gpu.name = line_after(text, "Model:");
    if (gpu.name == "Unknown") gpu.name.clear();
    gpu.uuid = line_after(text, "GPU UUID:");
    if (gpu.uuid.find('?') != std::string::npos) gpu.uuid.clear();
    gpus.push_back(gpu);
  }
  return gpus;
}

/// NVIDIA's GPUs on the PCI bus, named by their PCI ids, except those reserved for virtual
/// machines. No value if the bus cannot be read, or on systems whose GPU is not on it: WSL and
/// Jetson.
inline std::optional<std::vector<gpu_info>> pci_gpus(const std::string& root) {
  const std::string folder = root + "/sys/bus/pci/devices/";
  const std::vector<std::string> addresses = sorted_names(folder);
  std::vector<gpu_info> gpus;
  for (const std::string& address : addresses) {
    const file_contents device = read_file(folder + address + "/uevent");
    if (device.error != 0) return std::nullopt;
    const std::string id = lower(line_after(device.text, "PCI_ID="));
    const std::string kind = line_after(device.text, "PCI_CLASS=");
    const bool display = kind.size() == 5 && kind[0] == '3';  // Class 0x03, then two more bytes.
    if (!display || !starts_with(id, "10de:")) continue;
    if (line_after(device.text, "DRIVER=") == "vfio-pci") continue;
    gpu_info gpu;
    gpu.name = "NVIDIA GPU " + id;
    gpu.pci_address = address;
    gpus.push_back(gpu);
  }
  if (!gpus.empty()) return gpus;
  for (const char* const mark : {"/dev/dxg", "/dev/nvidiactl", "/etc/nv_tegra_release"}) {
    if (file_exists(root + mark)) return std::nullopt;
  }
  if (addresses.empty()) return std::nullopt;
  return gpus;
}

}  // namespace detail
REINS_NAMESPACE_END
