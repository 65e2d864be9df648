// Chooses the package for a request, and writes the reason.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../../core/error.hpp"
#include "../../versions/advice.hpp"
#include "../rules/all_rules.hpp"
#include "candidates.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A framework, and perhaps a release and a CUDA: "torch", "torch==2.6", "torch 2.6.0+cu124",
/// "paddle=1.6.3.post97".
struct package_request {
  /// Throws invalid_request if the framework is unknown or the version cannot be read.
  explicit package_request(std::string_view text) {
    text = trim_value(text);
    const std::size_t extra_end = text.find(']');
    const std::size_t cut =
        text.find_first_of("=<>~!@0123456789", extra_end == std::string_view::npos ? 0 : extra_end);
    kind = &require_framework(text.substr(0, cut));
    if (cut == std::string_view::npos) return;
    const std::string pin = lower(trim(text.substr(cut), "=@ \t"));
    number = version(pin);
    if (!number ||
        pin.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz.+*") != std::string::npos) {
      throw invalid_request("cannot read the version in " + quote(text) + ": write " + kind->name +
                            " alone, or pin one release, as in " + kind->name +
                            "==" + kind->releases.newest().release.text());
    }
    const known_build named(build_facts{kind->name, pin});
    if (!named.cuda_from_table) cuda = named.cuda;
    cpu_only = named.cpu_only;
  }

  [[nodiscard]] bool covers(const release_row& row) const {
    return (!number || number.matches(row.release)) && (!cuda || cuda.matches(row.cuda));
  }

  [[nodiscard]] std::string text() const {
    return kind->title + (number ? ' ' + number.text() : "") +
           (cuda ? " for CUDA " + cuda.text() : "");
  }

  const framework* kind = nullptr;
  version number;  ///< Unknown means any release.
  version cuda;    ///< Unknown means any CUDA.
  bool cpu_only = false;
};

/// The machine and the request must outlive this object.
class adviser {
 public:
  adviser(const known_machine& machine, const package_request& request)
      : machine_(machine),
        request_(request),
        for_cpu_(request.cpu_only || is_cpu_machine(machine)),
        candidates_(machine, *request.kind, for_cpu_) {}

  [[nodiscard]] advice advise() const {
    const auto requested = [this](const candidate& each) { return request_.covers(each.row); };
    const candidate* const best = candidates_.best(requested);
    if (best == nullptr) return no_package(not_in_table_reason());
    if (for_cpu_) {
      const char* const reason = request_.cpu_only
                                     ? "The CPU build was asked for."
                                     : "No NVIDIA GPU was found, so this is the CPU build.";
      return recommend(*best, reason + python_reason(*best));
    }
    if (machine_.is_a_jetson()) {
      return no_package(
          "The table's builds are for x86-64. A Jetson needs NVIDIA's build for its JetPack.");
    }
    if (const known_gpu* const gpu = machine_.gpu_past_table()) {
      return no_package(gpu->title +
                        " is not in the table, which ends before it. Take the newest release, with "
                        "its newest CUDA.");
    }

    finding_list faults;
    apply_machine_rules(machine_, gpu_demand{true}, faults);
    if (const finding* const error = faults.find(severity::error)) {
      return no_package("No package can work yet. " + error->message + ' ' + error->fix);
    }
    const candidate* const chosen = candidates_.best_that_fits(requested);
    if (chosen == nullptr) return no_package(nothing_fits_reason(*best));
    return recommend(*chosen, fit_reason(*chosen));
  }

 private:
  /// A container with no driver may only have been started without its GPUs, so it does not count.
  static bool is_cpu_machine(const known_machine& machine) {
    return machine.has_no_gpu() || (machine.facts.driver.present == false && machine.gpus.empty() &&
                                    !machine.in_container());
  }

  static advice no_package(const std::string& reason) { return {{}, {}, reason}; }

  static advice recommend(const candidate& chosen, const std::string& reason) {
    return {chosen.package.requirement, chosen.package.command, reason, chosen.package.build};
  }

  /// A sentence that names the best release of all, or empty if none fits. It ends in a command, so
  /// it must come last in a reason.
  [[nodiscard]] std::string alternative() const {
    const candidate* const other =
        candidates_.best_that_fits([](const candidate&) { return true; });
    if (other == nullptr) return "";
    return " The newest that fits is " + other->build.text() + ": " + other->package.command;
  }

  [[nodiscard]] std::string not_in_table_reason() const {
    const release_table& rows = request_.kind->releases;
    const auto requested = [this](const release_row& row) { return request_.covers(row); };
    if (machine_.windows && !request_.kind->is_torch() &&
        std::any_of(rows.begin(), rows.end(), requested)) {
      return request_.text() + " has no GPU build for Windows itself. Use WSL 2." + alternative();
    }
    std::vector<std::string> similar;  // Of the same minor release.
    for (const candidate& each : candidates_.all()) {
      if (!request_.number.first(2).matches(each.row.release)) continue;
      const std::string name = request_.cuda && request_.number.matches(each.row.release)
                                   ? each.package.build.version
                                   : std::string(each.row.release.name());
      if (std::find(similar.begin(), similar.end(), name) == similar.end()) similar.push_back(name);
    }
    return request_.text() + " is not in the table, so no package is named for it." +
           (similar.empty() ? "" : " The table has " + join(similar, ", ") + '.') + alternative();
  }

  /// Says what to upgrade. `best` is the best requested build, which does not fit.
  [[nodiscard]] std::string nothing_fits_reason(const candidate& best) const {
    const std::string start = "No build of " + request_.text() + " in the table fits. ";
    const std::string other = alternative();

    // Of the newest release with code for the GPUs, the oldest CUDA needs the smallest upgrade.
    const candidate* nearest = nullptr;
    for (const candidate& each : candidates_.all()) {
      const bool newer =
          nearest == nullptr || each.row.release.name() != nearest->row.release.name();
      if (request_.covers(each.row) && each.has_code() && newer) nearest = &each;
    }
    if (nearest != nullptr) {
      const finding& fault = *nearest->findings.worst();
      return start + fault.message + ' ' +
             (other.empty() ? fault.fix : without_command(fault.fix) + other);
    }

    // No requested build has code for the GPUs.
    const std::string cause = start + best.missing_code()->message;
    if (!other.empty()) return cause + other;
    const candidate* const with_code =
        candidates_.best([](const candidate& each) { return each.has_code(); });
    if (with_code != nullptr) {
      const finding& fault = *with_code->findings.worst();
      return cause + ' ' + fault.message + ' ' + fault.fix;
    }
    return cause + (machine_.used.size() > 1
                        ? " Choose GPUs of one generation with CUDA_VISIBLE_DEVICES, "
                          "or build it from source."
                        : " Use another GPU, or build it from source.");
  }

  [[nodiscard]] std::string fit_reason(const candidate& chosen) const {
    const release_row& row = chosen.row;
    std::string reason =
        chosen.build.text() + " is the newest" + (request_.number ? " such" : "") +
        " build in the table that fits. It needs driver " +
        machine_.drivers.minimum_for(row.cuda).text() + " or later" +
        (machine_.knows_driver() ? ", and this is " + machine_.driver_text() : "") + '.';
    if (chosen.build.libraries == library_source::system) {
      reason += " It uses the system's CUDA " +
                (machine_.toolkit ? machine_.toolkit.text() : row.cuda.text()) + " and cuDNN " +
                (machine_.cudnn ? machine_.cudnn.text() : row.cudnn.text()) + '.';
    } else if (request_.kind->id == framework_id::onnxruntime) {
      reason += " It brings its own CUDA libraries, which onnxruntime.preload_dlls() loads.";
    } else {
      reason += " It brings its own CUDA libraries.";
    }
    if (const finding* const delay = chosen.findings.worst()) reason += ' ' + delay->message;
    reason += python_reason(chosen);
    if (row.trust == trust::weak) reason += " Its row in the table is weakly sourced.";
    if (machine_.windows)
      reason += " The table is of builds for Linux, which Windows mostly shares.";
    const std::string unchecked = chosen.findings.unchecked_text();
    if (!unchecked.empty()) reason += ' ' + unchecked;
    return reason + skipped_reason(chosen);
  }

  /// Why the newest requested build was not chosen, or empty if it was.
  [[nodiscard]] std::string skipped_reason(const candidate& chosen) const {
    const candidate* newest = &chosen;
    for (const candidate& each : candidates_.all()) {
      const bool later = &each > newest &&
                         (request_.number || each.row.release.name() != newest->row.release.name());
      if (request_.covers(each.row) && later) newest = &each;
    }
    const finding* const fault = newest != &chosen ? newest->findings.worst() : nullptr;
    if (fault != nullptr) return " Passed over: " + fault->message;
    return newest->row.release.name() != chosen.row.release.name()
               ? " Newer ones do not take this Python."
               : "";
  }

  [[nodiscard]] std::string python_reason(const candidate& chosen) const {
    const release_row& row = chosen.row;
    if (!row.oldest_python || request_.kind->id == framework_id::libtorch) return "";
    return " It is for Python " + row.oldest_python.text() +
           (row.newest_python ? " to " + row.newest_python.text() : " or later") +
           (candidates_.suits_python(row) ? "."
                                          : ", so it needs another environment than this one.");
  }

  const known_machine& machine_;
  const package_request& request_;
  bool for_cpu_;
  candidate_list candidates_;
};

}  // namespace detail
REINS_NAMESPACE_END
