// Finds what is wrong with a machine and a build.
#pragma once

#include <optional>
#include <vector>

#include "../detail/advice/package_fix.hpp"
#include "../detail/rules/all_rules.hpp"
#include "finding.hpp"
#include "snapshot.hpp"

REINS_NAMESPACE_BEGIN

/// The findings for a snapshot: errors first, then warnings, then notes. Checks that lacked a fact
/// are listed in the note "not_checked". It reads nothing but `taken`, so it works for any machine.
[[nodiscard]] inline std::vector<finding> diagnose(const snapshot& taken) {
  const detail::known_machine machine(taken);
  std::optional<detail::known_build> build;
  if (taken.build) {
    build.emplace(*taken.build);
    if (!detail::has_gpu_build_for(machine, *build)) build->cpu_only = true;
  }
  const detail::known_build* const known = build ? &*build : nullptr;
  return detail::with_package_fixes(detail::apply_all_rules(machine, known), machine, known);
}

REINS_NAMESPACE_END
