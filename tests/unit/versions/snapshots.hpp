// Made-up machines and builds, and what the doctor says of them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <reins/versions/advise.hpp>
#include <reins/versions/diagnose.hpp>

#include "support/observe.hpp"

namespace snapshots {

using support::containing;

/// Each GPU is a capability without its point, as 86.
inline reins::snapshot machine(const std::string& driver, const std::vector<int>& gpus) {
  reins::snapshot taken;
  taken.os = "linux";
  taken.driver.version = driver;
  if (!gpus.empty()) taken.gpus.emplace();
  for (const int digits : gpus) {
    reins::gpu_info gpu;
    gpu.name = "Card " + std::to_string(digits);
    gpu.capability = reins::compute_capability{digits / 10, digits % 10};
    taken.gpus->push_back(gpu);
  }
  return taken;
}

inline reins::snapshot with(reins::snapshot taken, reins::build_facts build) {
  taken.build = std::move(build);
  return taken;
}

inline reins::snapshot with_system(reins::snapshot taken, std::string toolkit, std::string cudnn) {
  taken.toolkit = std::move(toolkit);
  taken.cudnn = std::move(cudnn);
  return taken;
}

/// The codes of the errors, and of the warnings with a "?" after each. Empty means healthy.
inline std::string faults(const reins::snapshot& taken) {
  std::string codes;
  for (const reins::finding& each : reins::diagnose(taken)) {
    if (each.severity == reins::severity::note) continue;
    CHECK_FALSE(each.fix.empty());
    codes += (codes.empty() ? "" : " ") + each.code;
    if (each.severity == reins::severity::warning) codes += '?';
  }
  return codes;
}

inline reins::finding found(const reins::snapshot& taken, const std::string& code) {
  for (const reins::finding& each : reins::diagnose(taken)) {
    if (each.code == code) return each;
  }
  FAIL("no finding " << code);
  return {};
}

}  // namespace snapshots
