// Finds the newest release that the doctor's own rules pass on a machine.
#pragma once

#include <utility>
#include <vector>

#include "../rules/code.hpp"
#include "../rules/libraries.hpp"
#include "packages.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// One build, and what the rules say of it on the machine.
struct candidate {
  release_row row;
  package made;
  known_build build;
  verdicts judged;

  /// Why the GPUs cannot run it, whatever is upgraded, or null.
  [[nodiscard]] const finding* lack_of_code() const {
    for (const char* const code : {"no_kernel_image", "ptx_too_new", "ptx_jit_delay"}) {
      if (const finding* const found = judged.find(code)) return found;
    }
    return nullptr;
  }

  [[nodiscard]] bool has_code() const { return lack_of_code() == nullptr; }

  [[nodiscard]] bool runs_after_a_delay() const {
    for (const verdict& each : judged.all) {
      if (each.found.severity != severity::note && each.found.code != "ptx_jit_delay") return false;
    }
    return true;
  }
};

class chooser {
 public:
  chooser(const known_machine& machine, const framework& kind, bool cpu_only = false)
      : machine_(machine), python_(version(machine.facts.python).first(2)) {
    package_options options{machine.windows, cpu_only};
    const version oldest = machine.tables.oldest_for_cudnn(version(99, 0), {});
    for (const known_gpu& gpu : machine.used) {
      options.old_cudnn = options.old_cudnn || gpu.capability.is_before(oldest);
    }
    if (kind.id == framework_id::libtorch) python_ = {};
    const auto rows = read_table<release_row>(kind.releases);
    for (const release_row& row : rows) {
      package made = packager(kind, row, options).make();
      if (made.requirement.empty()) continue;
      const known_build build(made.build, &row);
      if (!cpu_only && !has_gpu_build_for(machine, build)) continue;
      verdicts judged;
      if (!cpu_only) judge(build, judged);
      all_.push_back({row, std::move(made), build, std::move(judged)});
    }
  }

  /// The oldest first.
  [[nodiscard]] const std::vector<candidate>& all() const { return all_; }

  /// The best that `accept` passes, or null.
  template <class Accept>
  [[nodiscard]] const candidate* best(Accept accept) const {
    const candidate* found = nullptr;
    for (const candidate& each : all_) {
      if (accept(each) && (found == nullptr || is_better(each, *found))) found = &each;
    }
    return found;
  }

  /// Among those that `wanted` passes. One that needs its PTX compiled counts only where no release
  /// at all has machine code for the GPUs.
  template <class Wanted>
  [[nodiscard]] const candidate* best_that_fits(Wanted wanted) const {
    if (machine_.is_jetson() || machine_.gpu_past_table() != nullptr) return nullptr;
    const bool some_has_code =
        best([](const candidate& each) { return each.has_code(); }) != nullptr;
    return best([&](const candidate& each) {
      return wanted(each) &&
             (some_has_code ? each.judged.worst() == nullptr : each.runs_after_a_delay());
    });
  }

  [[nodiscard]] bool suits_python(const release_row& row) const {
    return !python_.is_before(row.least_python) && !python_.is_after(row.last_python);
  }

 private:
  void judge(const known_build& build, verdicts& out) const {
    const std::vector<library_facts> none;
    code_rules(machine_, build, out).apply();
    library_rules(machine_, build, none, out).apply();
    if (machine_.knows_driver()) return;

    // With no word of the driver, a toolkit that is installed is the best sign of what it runs.
    const auto family = [](version cuda) {
      return cuda.first(cuda[0] >= known_machine::first_compatible_major ? 1 : 2);
    };
    const snapshot& facts = machine_.facts;
    const version refused = facts.build && facts.driver.error == cu::insufficient_driver
                                ? known_build(*facts.build).cuda
                                : version();
    if (family(build.cuda).is_after(machine_.toolkit) ||
        (refused && !build.cuda.is_before(family(refused)))) {
      const version needed = machine_.tables.least_driver(build.cuda);
      out.add("driver_too_old", severity::warning,
              build.text() + " needs driver " + needed.text() +
                  " or later. This one's version is unknown, but " +
                  (refused ? "it refused CUDA " + refused.text()
                           : "the toolkit is only " + machine_.toolkit.text()) +
                  '.',
              driver_fix(machine_, needed));
    }
  }

  /// `later` comes after `earlier` in the table.
  [[nodiscard]] bool is_better(const candidate& later, const candidate& earlier) const {
    if (suits_python(later.row) != suits_python(earlier.row)) return suits_python(later.row);
    if (later.row.name != earlier.row.name) return true;
    if ((later.row.channel == "conda") != (earlier.row.channel == "conda"))
      return earlier.row.channel == "conda";
    // A build that does not tell its architectures is likelier to keep an old GPU with an old CUDA.
    const bool untold = later.build.code.empty() && later.build.libraries == library_source::own;
    if (untold && machine_.first_to_retire() != nullptr) return false;
    // Of one release: the newest CUDA that needs no compatibility between minors, or else the
    // oldest.
    const bool by_toolkit = later.build.libraries == library_source::system && machine_.toolkit;
    const version reach =
        by_toolkit || !machine_.knows_driver() ? machine_.toolkit : machine_.driver_cuda();
    return reach && !later.row.cuda.is_after(reach);
  }

  const known_machine& machine_;
  version python_;
  std::vector<candidate> all_;
};

}  // namespace detail
REINS_NAMESPACE_END
