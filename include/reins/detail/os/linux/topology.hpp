// The machine's cores, memory nodes and devices, from /sys.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <string>
#include <vector>

#include "../cpu_set.hpp"
#include "../file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The hardware threads of `cpu`'s core. Empty where the system does not say.
inline cpu_set core_of(int cpu) {
  const std::string folder = "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
  return cpu_set::parse(read_file(folder + "/topology/thread_siblings_list").text);
}

/// The CPUs of each NUMA node.
inline std::vector<cpu_set> memory_nodes() {
  const std::string folder = "/sys/devices/system/node/";
  std::vector<cpu_set> nodes;
  for (const int node : cpu_set::parse(read_file(folder + "online").text).cpus()) {
    const std::string list = read_file(folder + "node" + std::to_string(node) + "/cpulist").text;
    nodes.push_back(cpu_set::parse(list));
  }
  return nodes;
}

/// The CPUs that are local to a PCI device. Empty if that is unknown.
inline cpu_set cpus_near(const std::string& pci_address) {
  return cpu_set::parse(read_file("/sys/bus/pci/devices/" + pci_address + "/local_cpulist").text);
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
