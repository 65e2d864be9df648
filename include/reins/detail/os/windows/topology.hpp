// The machine's cores and memory nodes.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "../cpu_set.hpp"
#include "api.hpp"
#include "groups.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

namespace win32 {

/// The CPUs of each record that GetLogicalProcessorInformationEx wrote.
inline std::vector<cpu_set> parse_relations(std::string_view records,
                                            const processor_groups& machine) {
  std::vector<cpu_set> sets;
  for (processor_relation each{}; records.size() >= sizeof each; records.remove_prefix(each.size)) {
    std::memcpy(static_cast<void*>(&each), records.data(), sizeof each);
    if (each.size < sizeof each || each.size > records.size()) break;
    sets.push_back(machine.cpus({each.cpus}));
  }
  return sets;
}

inline std::vector<cpu_set> read_relations(int kind) {
  dword size = 0;
  api().processor_relations(kind, nullptr, &size);
  std::string records(size, '\0');
  if (api().processor_relations(kind, records.data(), &size) == 0) return {};
  return parse_relations(records, processor_groups::of_machine());
}

}  // namespace win32

inline cpu_set core_of(int cpu) {
  constexpr int cores = 0;  // RelationProcessorCore
  for (const cpu_set& core : win32::read_relations(cores)) {
    if (core.contains(cpu)) return core;
  }
  return {};
}

inline std::vector<cpu_set> memory_nodes() {
  constexpr int nodes = 1;  // RelationNumaNode
  return win32::read_relations(nodes);
}

/// Always empty: only the device manager knows this, and reins does not query it.
inline cpu_set cpus_near(const std::string& /*pci_address*/) { return {}; }

}  // namespace detail
REINS_NAMESPACE_END

#endif
