// The CPUs that the process was given, seen through OpenMP's binding, and the order to use them in.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "../os/affinity.hpp"
#include "../os/environment.hpp"
#include "../runtimes/discovery.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* binding_variables[] = {"OMP_PROC_BIND", "OMP_PLACES",
                                                    "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};

/// All the places' CPUs if `mask` is one of the places, and otherwise `mask`.
inline cpu_set undo_binding(const cpu_set& mask, const std::vector<cpu_set>& places) {
  cpu_set all;
  bool bound = false;
  for (const cpu_set& place : places) {
    bound = bound || place == mask;
    for (const int cpu : place.cpus()) all.add(cpu);
  }
  return bound ? all : mask;
}

/// The calling thread's affinity. Under OMP_PROC_BIND, GNU OpenMP narrows that to one place before
/// `main`; the places together are what the process inherited.
inline std::optional<cpu_set> inherited_affinity() {
  std::optional<cpu_set> mask = get_affinity(calling_thread);
  bool binding = false;
  for (const char* name : binding_variables) binding = binding || get_variable(name);
  if (!mask || !binding) return mask;
  for (const found_runtime& each : find_openmp_runtimes()) {
    mask = undo_binding(*mask, each.openmp()->places());
  }
  return mask;
}

/// Up to `count` of the allowed CPUs, a core each while there are cores left. They run on from
/// `start`, where the kernel found room for this process, so that jobs do not all take CPU 0.
template <class CoreOf>
std::vector<int> cpus_in_turn(const cpu_set& allowed, int count, int start, const CoreOf& core_of) {
  const std::vector<int> cpus = allowed.cpus();
  std::size_t first = 0;
  while (first < cpus.size() && cpus[first] < start) ++first;

  std::vector<int> in_turn;
  cpu_set chosen;
  cpu_set busy_cores;
  for (const bool share_cores : {false, true}) {
    for (std::size_t i = 0; i < cpus.size() && count > 0; ++i) {
      const int cpu = cpus[(first + i) % cpus.size()];
      if (chosen.contains(cpu) || (!share_cores && busy_cores.contains(cpu))) continue;
      chosen.add(cpu);
      in_turn.push_back(cpu);
      --count;
      if (share_cores) continue;
      for (const int sibling : core_of(cpu).cpus()) busy_cores.add(sibling);
    }
  }
  return in_turn;
}

}  // namespace detail
REINS_NAMESPACE_END
