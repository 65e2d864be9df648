// Which package to install.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "../core/error.hpp"
#include "../detail/advice/chooser.hpp"
#include "../detail/rules/driver.hpp"
#include "snapshot.hpp"

REINS_NAMESPACE_BEGIN

struct advice {
  std::string requirement{};  ///< Such as "torch==2.6.0+cu124". Empty where nothing fits.
  std::string command{};      ///< It holds no text of the snapshot's.
  std::string reason{};       ///< Where nothing fits, it says what to upgrade.
  std::optional<build_facts> build{};

  [[nodiscard]] bool found() const { return !requirement.empty(); }
};

namespace detail {

/// "torch", "torch==2.6", "torch 2.6.0+cu124", "paddle=1.6.3.post97".
struct package_request {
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
                            "==" + read_table<release_row>(kind->releases).back().number.text());
    }
    const known_build named(build_facts{kind->name, pin});
    if (!named.cuda_from_table) cuda = named.cuda;
    cpu_only = named.cpu_only;
  }

  [[nodiscard]] bool covers(const release_row& row) const {
    return (!number || number.matches(row.number)) && (!cuda || cuda.matches(row.cuda));
  }

  [[nodiscard]] std::string text() const {
    return kind->title + (number ? ' ' + number.text() : "") +
           (cuda ? " for CUDA " + cuda.text() : "");
  }

  const framework* kind = nullptr;
  version number;
  version cuda;
  bool cpu_only = false;
};

class adviser {
 public:
  adviser(const known_machine& machine, const package_request& request)
      : machine_(machine),
        request_(request),
        for_cpu_(request.cpu_only || machine.has_no_gpu() ||
                 (!machine.facts.driver.present.value_or(true) && machine.gpus.empty() &&
                  !machine.facts.container.value_or(false))),
        options_(machine, *request.kind, for_cpu_) {}

  [[nodiscard]] advice advise() const {
    const auto wanted = [&](const candidate& each) { return request_.covers(each.row); };
    if (options_.best(wanted) == nullptr) return {{}, {}, absent_reason()};
    if (for_cpu_) {
      const candidate& chosen = *options_.best(wanted);
      return {chosen.made.requirement, chosen.made.command,
              (request_.cpu_only ? "The CPU build was asked for."
                                 : "No NVIDIA GPU was found, so this is the CPU build.") +
                  python_reason(chosen),
              chosen.made.build};
    }

    if (machine_.is_jetson()) {
      return {{},
              {},
              "The table's builds are for x86-64. A Jetson needs NVIDIA's build for its JetPack."};
    }
    if (const known_gpu* const gpu = machine_.gpu_past_table()) {
      return {{},
              {},
              gpu->title +
                  " is not in the table, which ends before it. Take the newest release, with its "
                  "newest CUDA."};
    }

    verdicts faults;
    driver_rules(machine_, true, {}, faults).apply();
    for (const verdict& each : faults.all) {
      if (each.found.severity != severity::error) continue;
      return {{}, {}, "No package can work yet. " + each.found.message + ' ' + each.found.fix};
    }
    const candidate* const chosen = options_.best_that_fits(wanted);
    if (chosen == nullptr) return {{}, {}, upgrade_reason(wanted)};
    return {chosen->made.requirement, chosen->made.command, fit_reason(*chosen, wanted),
            chosen->made.build};
  }

 private:
  [[nodiscard]] const candidate* best_of_any_release() const {
    return options_.best_that_fits([](const candidate&) { return true; });
  }

  /// Ends a reason, with the command last.
  [[nodiscard]] std::string alternative() const {
    const candidate* const other = best_of_any_release();
    return other == nullptr
               ? ""
               : " The newest that fits is " + other->build.text() + ": " + other->made.command;
  }

  [[nodiscard]] std::string absent_reason() const {
    for (const release_row& row : read_table<release_row>(request_.kind->releases)) {
      if (!request_.covers(row) || !machine_.windows || request_.kind->is_torch()) continue;
      return request_.text() + " has no GPU build for Windows itself. Use WSL 2." + alternative();
    }
    std::string similar;
    for (const candidate& each : options_.all()) {
      const std::string name = request_.cuda && request_.number.matches(each.row.number)
                                   ? each.made.build.version
                                   : std::string(each.row.name);
      const bool listed = (similar + ',').find(' ' + name + ',') != std::string::npos;
      if (request_.number.first(2).matches(each.row.number) && !listed)
        similar += (similar.empty() ? " " : ", ") + name;
    }
    return request_.text() + " is not in the table, so no package is named for it." +
           (similar.empty() ? "" : " The table has" + similar + '.') + alternative();
  }

  template <class Wanted>
  [[nodiscard]] std::string upgrade_reason(Wanted wanted) const {
    const std::string start = "No build of " + request_.text() + " in the table fits. ";
    const candidate* nearest = nullptr;
    for (const candidate& each : options_.all()) {
      // The least upgrade that gives the newest release is named.
      const bool newer = nearest == nullptr || each.row.name != nearest->row.name;
      if (wanted(each) && each.has_code() && newer) nearest = &each;
    }
    const std::string other = alternative();
    if (nearest != nullptr) {
      const finding& fault = *nearest->judged.worst();
      return start + fault.message + ' ' +
             (other.empty() ? fault.fix : without_command(fault.fix) + other);
    }
    const finding& fault = *options_.best(wanted)->lack_of_code();
    if (!other.empty()) return start + fault.message + other;
    const candidate* const newer =
        options_.best([](const candidate& each) { return each.has_code(); });
    if (newer != nullptr) {
      return start + fault.message + ' ' + newer->judged.worst()->message + ' ' +
             newer->judged.worst()->fix;
    }
    return start + fault.message +
           (machine_.used.size() > 1 ? " Choose GPUs of one generation with CUDA_VISIBLE_DEVICES, "
                                       "or build it from source."
                                     : " Use another GPU, or build it from source.");
  }

  template <class Wanted>
  [[nodiscard]] std::string fit_reason(const candidate& chosen, Wanted wanted) const {
    const version needed = machine_.tables.least_driver(chosen.row.cuda);
    std::string reason =
        chosen.build.text() + " is the newest" + (request_.number ? " such" : "") +
        " build in the table that fits. It needs driver " + needed.text() + " or later" +
        (machine_.knows_driver() ? ", and this is " + machine_.driver_text() : "") + '.';
    if (chosen.build.libraries == library_source::system) {
      reason += " It uses the system's CUDA " +
                (machine_.toolkit ? machine_.toolkit : chosen.row.cuda).text() + " and cuDNN " +
                (machine_.cudnn ? machine_.cudnn : chosen.row.cudnn).text() + '.';
    } else {
      reason += " It brings its own CUDA libraries";
      reason += request_.kind->id == framework_id::onnxruntime
                    ? ", which onnxruntime.preload_dlls() loads."
                    : ".";
    }
    if (const finding* const delay = chosen.judged.worst()) reason += ' ' + delay->message;
    reason += python_reason(chosen);
    if (chosen.row.trust == "weak") reason += " Its row in the table is weakly sourced.";
    if (machine_.windows) {
      reason += " The table is of builds for Linux, which Windows mostly shares.";
    }
    if (!chosen.judged.unchecked.empty()) {
      reason += " Not checked: " + unchecked_text(chosen.judged) + '.';
    }
    return reason + passed_over(chosen, wanted);
  }

  /// Why the newest that was asked for is not the one, if it is not.
  template <class Wanted>
  [[nodiscard]] std::string passed_over(const candidate& chosen, Wanted wanted) const {
    const candidate* newest = &chosen;
    for (const candidate& each : options_.all()) {
      const bool later = &each > newest && (request_.number || each.row.name != newest->row.name);
      if (wanted(each) && later) newest = &each;
    }
    const finding* const fault = newest != &chosen ? newest->judged.worst() : nullptr;
    if (fault != nullptr) return " Passed over: " + fault->message;
    return newest->row.name != chosen.row.name ? " Newer ones do not take this Python." : "";
  }

  [[nodiscard]] std::string python_reason(const candidate& chosen) const {
    const release_row& row = chosen.row;
    if (!row.least_python || request_.kind->id == framework_id::libtorch) return "";
    return " It is for Python " + row.least_python.text() +
           (row.last_python ? " to " + row.last_python.text() : " or later") +
           (options_.suits_python(row) ? "." : ", so it needs another environment than this one.");
  }

  const known_machine& machine_;
  const package_request& request_;
  bool for_cpu_;
  chooser options_;
};

}  // namespace detail

/// The newest package in the tables that fits the driver and every GPU that the mask shows. It
/// reads nothing else. `request` is a framework in any common spelling, and may pin a release:
/// "torch==2.6". Throws invalid_request if it cannot be read.
[[nodiscard]] inline advice advise(const snapshot& taken, std::string_view request) {
  const detail::package_request wanted(request);
  const detail::known_machine machine(taken);
  return detail::adviser(machine, wanted).advise();
}

REINS_NAMESPACE_END
