// The machine's topology: cores, NUMA nodes, and the CPUs near a device.
#pragma once

#include "platform.hpp"

#include <string>
#include <vector>

#include "cpu_set.hpp"
#include "linux/topology.hpp"
#include "windows/topology.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

#if REINS_OS_OTHER
inline cpu_set core_of(int /*cpu*/) { return {}; }
inline std::vector<cpu_set> memory_nodes() { return {}; }
inline cpu_set cpus_near(const std::string& /*pci_address*/) { return {}; }
#endif

/// Groups `cpus` by core, and orders the cores by NUMA node. A CPU whose topology is unknown counts
/// as a core of its own.
inline std::vector<cpu_set> cores_in(const cpu_set& cpus) {
  std::vector<cpu_set> groups = memory_nodes();
  for (cpu_set& node : groups) node = node.within(cpus);
  groups.push_back(cpus);

  std::vector<cpu_set> cores;
  cpu_set placed;
  for (const cpu_set& group : groups) {
    for (const int cpu : group.cpus()) {
      if (placed.contains(cpu)) continue;
      cpu_set core = core_of(cpu).within(cpus);
      core.add(cpu);
      placed.add(core);
      cores.push_back(core);
    }
  }
  return cores;
}

}  // namespace detail
REINS_NAMESPACE_END
