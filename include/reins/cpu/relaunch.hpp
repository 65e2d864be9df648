// The policy that executes the program again, for runtimes that read their settings before `main`.
#pragma once

#include <optional>
#include <string>

#include "../core/error.hpp"
#include "../core/policy.hpp"
#include "../detail/cpu/relaunch_needs.hpp"

REINS_NAMESPACE_BEGIN

/// Executes the program again with the threading variables set. This happens at most once, and only
/// if a loaded runtime needs it. Static initialisers and any earlier code in `main` run twice, so
/// create `limits` on the first line of `main`. Where executing again is unsafe, it is skipped and
/// the report says why.
class relaunch {
 public:
  /// Takes `argv` as `main` received it. Throws invalid_request if it is null or empty.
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
  /// Returns only if the program was not executed again. The result says why.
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
