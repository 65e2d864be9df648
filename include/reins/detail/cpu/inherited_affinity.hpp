// The affinity that the process started with, before OpenMP's thread binding narrowed it.
#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <vector>

#include "../os/affinity.hpp"
#include "../os/environment.hpp"
#include "../runtimes/discovery.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* binding_variables[] = {"OMP_PROC_BIND", "OMP_PLACES",
                                                    "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};

/// Whether the environment tells OpenMP how to bind its threads.
inline bool has_binding_variable() {
  return std::any_of(std::begin(binding_variables), std::end(binding_variables),
                     [](const char* name) { return get_variable(name).has_value(); });
}

/// If `mask` equals one of OpenMP's places, returns the union of all the places. Otherwise returns
/// `mask`.
inline cpu_set undo_binding(const cpu_set& mask, const std::vector<cpu_set>& places) {
  if (std::find(places.begin(), places.end(), mask) == places.end()) return mask;
  cpu_set all;
  for (const cpu_set& place : places) all.add(place);
  return all;
}

/// The calling thread's affinity, without OpenMP's binding. Under OMP_PROC_BIND, GNU OpenMP binds
/// the main thread to one place before `main`. The union of the places is then what the process
/// inherited.
inline std::optional<cpu_set> inherited_affinity() {
  std::optional<cpu_set> mask = get_affinity(calling_thread);
  if (!mask || !has_binding_variable()) return mask;
  for (const found_runtime& each : find_openmp_runtimes()) {
    mask = undo_binding(*mask, each.openmp()->places());
  }
  return mask;
}

}  // namespace detail
REINS_NAMESPACE_END
