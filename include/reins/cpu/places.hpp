// The affinity that the process was given, seen through OpenMP's binding.
#pragma once

#include <optional>
#include <vector>

#include "../os/affinity.hpp"
#include "../os/environment.hpp"
#include "discovery.hpp"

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

}  // namespace detail
REINS_NAMESPACE_END
