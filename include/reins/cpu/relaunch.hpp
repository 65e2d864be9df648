// Executes the program again, for runtimes that read their settings before `main`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "../core/error.hpp"
#include "../core/policy.hpp"
#include "../detail/cpu/budget.hpp"
#include "../detail/cpu/places.hpp"
#include "../detail/cpu/relaunch_mark.hpp"
#include "../detail/os/process.hpp"
#include "../detail/runtimes/discovery.hpp"
#include "../detail/runtimes/variables.hpp"
#include "../detail/runtimes/waits.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct relaunch_needs {
  std::vector<std::string> reasons;  ///< Empty where no runtime needs it.
  std::vector<variable> variables;
};

inline relaunch_needs find_relaunch_needs(const std::vector<found_runtime>& runtimes,
                                          const plan& plan, int cpus_inherited) {
  relaunch_needs needs;
  // What is read at load cannot follow a share, so it gets the least that a share can become. The
  // new run learns from the ceiling how far it may grow.
  const std::optional<int> threads = plan.threads_may_change ? 1 : plan.threads;
  if (threads) needs.variables = thread_variables(*threads);
  if (plan.threads_may_change) {
    needs.variables.push_back({ceiling_variable, std::to_string(plan.threads.value_or(1))});
  }
  const int part = static_cast<int>(plan.bound_cpus.size());
  const int confined_to = plan.hard_cap ? threads.value_or(1) : part > 0 ? part : cpus_inherited;
  const processor_speed speed = plan.wait ? measure_processor() : processor_speed{};
  if (plan.wait) {
    for (const variable& each : wait_variables(*plan.wait, speed)) needs.variables.push_back(each);
  }
  needs.variables.push_back(pauses_variable(speed));
  for (const found_runtime& each : runtimes) {
    const runtime& one = *each.runtime;
    if (threads && each.threads_elsewhere() > threads) {
      needs.reasons.push_back(one.name() + "'s threads");
    }
    if (plan.wait && plan.threads != 1 && one.spin_set() == runtime::spin_control::at_load &&
        !spin_satisfies(worst_spin(each, *plan.wait, speed), *plan.wait)) {
      needs.reasons.push_back(one.name() + "'s wait");
    }
    if (confined_to < cpus_inherited && each.openmp() != nullptr &&
        each.openmp()->escapes_affinity(confined_to, each.at_load.latest)) {
      needs.reasons.push_back(one.name() + "'s affinity");
      for (const char* name : binding_variables) needs.variables.push_back({name, std::nullopt});
      needs.variables.push_back({"KMP_AFFINITY", "disabled"});
    }
  }
  return needs;
}

/// Why running `main` again would be unsafe, or null.
inline const char* relaunch_obstacle() {
  if (!can_execute_again) return "only Linux can execute a program again in place";
  if (is_privileged()) return "the program runs with raised privileges";
  if (is_forked_copy()) return "this process is a forked copy of another";
  for (const library& python : library::defining("Py_IsInitialized")) {
    if (python.find<int()>("Py_IsInitialized")() != 0) return "Python is running";
  }
  for (const char* interpreter : {"R_ReplDLLinit", "jl_init", "JNI_GetCreatedJavaVMs"}) {
    if (!library::defining(interpreter).empty()) return "an interpreter is loaded";
  }
  int answer = 0;
  for (const library& mpi : library::defining("MPI_Initialized")) {
    if (mpi.find<int(int*)>("MPI_Initialized")(&answer) == 0 && answer != 0)
      return "MPI has started";
  }
  for (const library& driver : library::defining("cuDeviceGetCount")) {
    // Before cuInit this fails, and starts nothing.
    if (driver.find<int(int*)>("cuDeviceGetCount")(&answer) == 0) return "CUDA has started";
  }
  return nullptr;
}

}  // namespace detail

/// Executes the program again, once, with the threading variables set, and only where a loaded
/// runtime needs that. Static initialisers, and whatever `main` did before, run twice: make
/// `limits` on its first line. Where executing again is unsafe, it is skipped and reported.
class relaunch {
 public:
  /// `argv` as `main` received it.
  explicit relaunch(const char* const* argv) : argv_(argv) {
    if (argv == nullptr || argv[0] == nullptr) {
      throw invalid_request("relaunch needs main's argv, not a null pointer or an empty list");
    }
  }

  static void declare(plan& plan) { plan.relaunch = true; }

  static void check(const plan& plan) {
    if (plan.guest)
      throw invalid_request("relaunch executes the program, and a guest may not: keep one");
  }

  void apply(stage::relaunch, context& context) const {
    report_line line{"relaunch"};
    line.outcome = outcome::note;
    line.permanent = detail::was_relaunched();
    line.actual =
        line.permanent ? "done, with the threading variables set" : attempt(context.plan());
    context.report(line);
  }

 private:
  /// Returns only if the program was not executed, with the reason.
  [[nodiscard]] std::string attempt(const plan& plan) const {
    using namespace detail;
    const std::optional<cpu_set> inherited = inherited_affinity();
    const relaunch_needs needs = find_relaunch_needs(find_runtimes(load_environments::so_far()),
                                                     plan, inherited ? inherited->size() : 0);
    if (needs.reasons.empty()) return "not needed";

    const std::string wanted = "needed for " + join(needs.reasons, " and ");
    if (const char* const obstacle = relaunch_obstacle()) {
      return wanted + ", but skipped: " + obstacle;
    }
    environment variables = environment::current();
    for (const variable& each : needs.variables) variables.set(each);
    variables.set({relaunch_mark, std::to_string(process_id())});

    // The new run inherits this thread's affinity, which OpenMP may have narrowed to one place.
    const std::optional<cpu_set> bound = get_affinity(calling_thread);
    const bool unbind = inherited && bound && *inherited != *bound;
    if (unbind) set_affinity(calling_thread, *inherited);
    const std::string failure = execute_again(argv_, variables);
    if (unbind) set_affinity(calling_thread, *bound);
    return wanted + ", but failed: " + failure;
  }

  const char* const* argv_;
};

REINS_NAMESPACE_END
