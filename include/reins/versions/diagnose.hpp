// From a snapshot to findings.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../detail/advice/chooser.hpp"
#include "../detail/rules/code.hpp"
#include "../detail/rules/driver.hpp"
#include "../detail/rules/libraries.hpp"
#include "finding.hpp"
#include "snapshot.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class diagnosis {
 public:
  explicit diagnosis(const snapshot& taken) : facts_(taken), machine_(taken) {
    if (!taken.build) return;
    build_.emplace(*taken.build);
    if (!has_gpu_build_for(machine_, *build_)) build_->cpu_only = true;
  }

  std::vector<finding> run() {
    const bool wanted = build_ && build_->wants_cuda();
    driver_rules(machine_, wanted, wanted ? build_->cuda : version(), out_).apply();
    if (machine_.left_untried()) out_.unchecked.emplace_back("whether CUDA starts");
    if (machine_.uses_unknown_gpu()) out_.unchecked.emplace_back("which GPU a program gets first");
    if (wanted) {
      code_rules(machine_, *build_, out_).apply();
      library_rules(machine_, *build_, facts_.libraries, out_).apply();
    } else {
      judge_missing(facts_.libraries, machine_.remedies, out_);
      judge_shadows(facts_.libraries, severity::error, machine_.remedies, out_);
      judge_other_build();
    }
    explain_error();
    note_headers();
    note_ends_of_tables();
    if (!out_.unchecked.empty()) {
      out_.add("not_checked", severity::note, "Not checked: " + unchecked_text(out_) + '.');
    }
    return gravest_first();
  }

 private:
  void judge_other_build() {
    if (!build_ || build_->for_other_gpus) {
      out_.unchecked.emplace_back(build_ ? "the build, which is for another maker's GPUs"
                                         : "any build, since none is known");
      return;
    }
    const bool wasted = machine_.shows_signs_of_gpu();
    const bool exists = has_gpu_build_for(machine_, *build_);
    out_.add("cpu_only_build", wasted ? severity::warning : severity::note,
             build_->title + " is built without CUDA" +
                 (wasted ? ", so it does not use this machine's GPU." : "."),
             !wasted                   ? ""
             : !exists                 ? "It has no GPU build for Windows itself, so use WSL 2."
             : build_->kind == nullptr ? "Build it with CUDA."
                                       : "",
             wasted);
  }

  /// An error that was seen stands, also where the versions do not show its cause.
  void explain_error() {
    const int code = facts_.driver.error;
    if (facts_.driver.absent()) return;
    const std::string who = build_ ? build_->text() : "the program";
    const std::string seen = " (CUDA error " + std::to_string(code) + ").";
    const version cuda = build_ ? build_->cuda : version();
    if ((code == cu::insufficient_driver || code == cu::needs_newer_driver) &&
        !out_.has("driver_too_old")) {
      const bool should_do = machine_.knows_driver() && cuda && code == cu::insufficient_driver;
      out_.add(
          "driver_too_old", severity::error,
          "The driver is too old for " + who + ", or the program does not find it" + seen,
          should_do
              ? std::string(
                    "This driver's version should do, so see which library the program gets: ") +
                    machine_.remedies.find_driver_file
              : driver_fix(machine_, machine_.tables.paired_driver(cuda)),
          !should_do);
    }
    if (code == cu::no_kernel_image && !out_.has("no_kernel_image")) {
      out_.add("no_kernel_image", severity::error,
               "Some kernel of " + who + " has no code for this GPU" + seen,
               "Build it, and any extension, for this GPU: nvcc -arch=native");
    }
    if (code == cu::ptx_too_new && !out_.has("ptx_too_new")) {
      out_.add("ptx_too_new", severity::error, "The driver cannot compile the PTX of " + who + seen,
               driver_fix(machine_, machine_.tables.paired_driver(cuda)));
    }
  }

  void note_headers() {
    const version headers(facts_.cudnn_headers);
    if (!headers || !machine_.cudnn || headers.first(2).matches(machine_.cudnn)) return;
    out_.add("cudnn_headers_differ", severity::note,
             "cuDNN's headers are " + headers.text() + " and its library is " +
                 machine_.cudnn.text() + ", which matters to what is compiled here.",
             "Install both from one release.");
  }

  void note_ends_of_tables() {
    const auto note = [&](const std::string& what) {
      out_.add(
          "not_in_table", severity::note,
          what + " is not in the table, which ends before it, so what it needs is not checked.",
          "A newer release of reins may know it.");
    };
    if (machine_.driver.is_after(machine_.newest_driver()))
      note("Driver " + machine_.driver.text());
    if (const known_gpu* const gpu = machine_.gpu_past_table()) note(gpu->title);
    if (!build_) return;
    if (build_->cuda.is_after(machine_.tables.last_toolkit().cuda))
      note("CUDA " + build_->cuda.text());
    if (build_->past_table && build_->code.empty()) note(build_->title);
  }

  /// The same release where one fits, and else the newest.
  [[nodiscard]] std::string package_fix() const {
    const chooser options(machine_, *build_->kind);
    const known_build& now = *build_;
    const auto differs = [&](const candidate& each) {
      return now.cpu_only || !now.number.matches(each.row.number) ||
             !now.cuda.matches(each.row.cuda) || now.libraries != each.build.libraries;
    };
    const candidate* chosen = options.best_that_fits([&](const candidate& each) {
      return differs(each) && each.has_code() && now.number.first(2).matches(each.row.number);
    });
    if (chosen == nullptr) {
      chosen = options.best_that_fits(
          [&](const candidate& each) { return differs(each) && each.has_code(); });
    }
    if (chosen == nullptr) return "";
    const std::string fit =
        machine_.knows_driver()
            ? "fits"
            : "needs driver " + machine_.tables.least_driver(chosen->row.cuda).text() + " or later";
    return "Install " + chosen->build.text() + ", which " + fit + ": " + chosen->made.command;
  }

  std::vector<finding> gravest_first() {
    std::optional<std::string> package;
    std::vector<finding> findings;
    for (const severity level : {severity::error, severity::warning, severity::note}) {
      for (verdict& each : out_.all) {
        if (each.found.severity != level) continue;
        if (each.another_build_helps && build_ && build_->kind != nullptr) {
          if (!package) package = package_fix();
          each.found.fix = with_package(each.found.fix, *package);
        }
        findings.push_back(each.found);
      }
    }
    return findings;
  }

  [[nodiscard]] std::string with_package(std::string_view fix, const std::string& package) const {
    fix = trim(fix);
    if (package.empty()) {
      return !fix.empty()
                 ? std::string(fix)
                 : std::string(
                       "No release in the table fits as things are. See why: reins advise ") +
                       build_->kind->name;
    }
    if (fix.empty()) return package;
    std::string first = without_command(fix);
    if (first.back() != '.') return first;  // It ends in a command that is the smaller step.
    return first + (starts_with(fix, "No ") ? " I" : " Or i") + package.substr(1);
  }

  const snapshot& facts_;
  known_machine machine_;
  std::optional<known_build> build_;
  verdicts out_;
};

}  // namespace detail

/// Errors first, then warnings, then notes. It reads nothing but `taken`. What could not be checked
/// is in the note "not_checked".
[[nodiscard]] inline std::vector<finding> diagnose(const snapshot& taken) {
  return detail::diagnosis(taken).run();
}

REINS_NAMESPACE_END
