// The rules for a build's CUDA against the driver, and for its code against each GPU.
#pragma once

#include <string>

#include "verdicts.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class code_rules {
 public:
  code_rules(const known_machine& machine, const known_build& build, verdicts& out)
      : machine_(machine), build_(build), out_(out) {}

  void apply() {
    judge_driver();
    if (machine_.used.empty() && !machine_.has_no_gpu()) {
      out_.unchecked.emplace_back("the build against the GPUs, which are unknown");
    }
    // A program starts on the first GPU, so one that only fails on a later one may still work.
    const auto works = [&](const known_gpu& gpu) { return fit(gpu) == code_fit::machine_code; };
    bool first_may_work =
        machine_.used_in_order && !machine_.used.empty() && works(machine_.used[0]);
    for (const known_gpu& gpu : machine_.used) {
      first_may_work = first_may_work || (machine_.uses_unknown_gpu() && works(gpu));
    }
    for (const known_gpu& gpu : machine_.used) {
      judge_gpu(gpu, first_may_work ? severity::warning : severity::error);
    }
  }

 private:
  enum class code_fit { machine_code, ptx, none, unknown };

  void judge_driver() {
    if (machine_.facts.driver.absent()) return;
    if (!build_.cuda || !machine_.knows_driver() || !machine_.tables.toolkit(build_.cuda).cuda) {
      out_.unchecked.emplace_back(machine_.knows_driver()
                                      ? "the driver against the build, whose CUDA is unknown"
                                      : "the build against the driver, whose version is unknown");
    }
    if (!machine_.is_too_old_for(build_.cuda)) return;
    const version needed = machine_.tables.least_driver(build_.cuda);
    out_.add("driver_too_old", severity::error,
             build_.text() + " needs driver " + needed.text() + " or later, and this is " +
                 machine_.driver_text() + '.' + (build_.cuda_from_table ? basis() : ""),
             driver_fix(machine_, needed), true);
  }

  /// The table is of builds for x86-64, which no Jetson runs.
  [[nodiscard]] bool knows_code_for(const known_gpu& gpu) const {
    return !build_.code.empty() && !(build_.code_from_table && is_embedded(gpu.capability));
  }

  [[nodiscard]] version oldest_target() const {
    const version least = machine_.tables.toolkit(build_.cuda).oldest;
    return build_.oldest && !build_.oldest.is_before(least) ? build_.oldest : least;
  }

  [[nodiscard]] code_fit fit(const known_gpu& gpu) const {
    if (!gpu.capability) return code_fit::unknown;
    // JAX compiles its kernels on the machine, so the code in its files tells nothing.
    const bool compiles = build_.is(framework_id::jax);
    if (knows_code_for(gpu) && !compiles) {
      code_fit best = code_fit::none;
      for (const gpu_code& code : build_.code) {
        if (!runs_on(code, gpu.capability, build_.cuda)) continue;
        if (!code.is_ptx) return code_fit::machine_code;
        best = code_fit::ptx;
      }
      return best;
    }
    if (gpu.capability.is_before(oldest_target())) return code_fit::none;
    const version newest = machine_.tables.newest_target(build_.cuda);
    const bool beyond = gpu.capability.first(1).is_after(newest) && !gpu.family.name.empty();
    return beyond && !compiles ? code_fit::ptx : code_fit::unknown;
  }

  void judge_gpu(const known_gpu& gpu, severity level) {
    const code_fit found = fit(gpu);
    if (found == code_fit::machine_code) return;
    if (found == code_fit::unknown) {
      out_.unchecked.push_back(
          gpu.capability ? "the GPUs against the build, whose architectures are unknown"
                         : "the build against " + gpu.title + ", whose capability is unknown");
      return;
    }
    const std::string rebuild = build_.kind != nullptr
                                    ? ""
                                    : "Build it again for this GPU" + toolkit_text(gpu) +
                                          ": nvcc -arch=" + gpu_code{gpu.capability}.text();
    if (found == code_fit::none) {
      out_.add(
          "no_kernel_image", level,
          build_.text() + " has no code that runs on " + gpu.title + ". " + holdings(gpu) + basis(),
          level == severity::warning ? "Leave that GPU out of CUDA_VISIBLE_DEVICES. " + rebuild
                                     : rebuild,
          true);
    } else if (machine_.cannot_compile(build_.cuda)) {
      out_.add("ptx_too_new", level,
               build_.text() + " has no machine code for " + gpu.title + ", and " +
                   machine_.driver_text() + " cannot compile a newer CUDA's PTX. " + holdings(gpu) +
                   basis(),
               rebuild.empty() ? driver_fix(machine_, machine_.tables.paired_driver(build_.cuda))
                               : rebuild,
               true);
    } else {
      out_.add(
          "ptx_jit_delay", severity::warning,
          build_.text() + " has no machine code for " + gpu.title +
              ". At best the driver compiles its PTX "
              "first, which can take minutes and looks like a hang, and old PTX can also fail. " +
              holdings(gpu) + basis(),
          rebuild, true);
    }
  }

  /// The toolkits that can target `gpu`, unless the build's own is one: ", with CUDA 9.0 to 12.9".
  [[nodiscard]] std::string toolkit_text(const known_gpu& gpu) const {
    const auto [first, last] = machine_.tables.toolkits_for(gpu.capability);
    if (!first) return ", with a CUDA that knows it";
    const bool open_ended = last.matches(machine_.tables.last_toolkit().cuda);
    const version own = build_.cuda;
    if (own && !own.is_before(first) && (open_ended || !own.is_after(last))) return "";
    return ", with CUDA " + first.text() + (open_ended ? " or later" : " to " + last.text());
  }

  [[nodiscard]] std::string holdings(const known_gpu& gpu) const {
    if (!knows_code_for(gpu) || build_.is(framework_id::jax)) {
      return gpu.capability.is_before(oldest_target())
                 ? "It starts at capability " + oldest_target().text() + '.'
                 : "Its CUDA ends at capability " +
                       machine_.tables.newest_target(build_.cuda).text() + '.';
    }
    std::string text = "It has";
    for (const gpu_code& code : build_.code) text += ' ' + code.text();
    return text + '.';
  }

  /// What a verdict rests on, where that is not the build's own word.
  [[nodiscard]] std::string basis() const {
    if (!build_.code_from_table && !build_.cuda_from_table) {
      return machine_.tables.toolkit(build_.cuda).weak && build_.code.empty()
                 ? " The table's row for that CUDA is weakly sourced."
                 : "";
    }
    return std::string(" That is by the table of its makers' builds for Linux") +
           (build_.trust == "weak"      ? ", whose row is weakly sourced."
            : build_.trust == "derived" ? ", whose row is derived from a neighbouring release."
                                        : ".");
  }

  const known_machine& machine_;
  const known_build& build_;
  verdicts& out_;
};

}  // namespace detail
REINS_NAMESPACE_END
