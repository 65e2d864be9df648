// The rules for the driver, the GPUs and the mask. They hold whichever build is to run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "../core/text.hpp"
#include "../driver/cuda_abi.hpp"
#include "../driver/nvml_abi.hpp"
#include "verdicts.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class driver_rules {
 public:
  /// `wanted` says whether some build wants a GPU, and `cuda` is that build's, if known.
  driver_rules(const known_machine& machine, bool wanted, version cuda, verdicts& out)
      : machine_(machine),
        driver_(machine.facts.driver),
        remedies_(machine.remedies),
        wanted_(wanted),
        cuda_(cuda),
        out_(out) {}

  void apply() {
    if (judge_presence()) {
      judge_halves();
      judge_start();
      judge_nvml();
      judge_support();
    }
    judge_devices();
    judge_mask();
  }

 private:
  [[nodiscard]] bool in_container() const { return machine_.facts.container.value_or(false); }

  [[nodiscard]] std::string path_text() const {
    return driver_.path.empty() ? "" : " (" + escape(driver_.path) + ')';
  }

  /// False if there is no driver to judge.
  bool judge_presence() {
    if (driver_.stub == true || driver_.error == cu::stub_library) {
      out_.add("driver_stub", wanted_ || !machine_.has_no_gpu() ? severity::error : severity::note,
               "The loader picks the toolkit's stub for " + (remedies_.driver_file + path_text()) +
                   ". It is only for linking, and runs nothing.",
               remedies_.remove_stub);
      return false;
    }
    if (driver_.present != false) return true;
    if (!wanted_ && machine_.gpus.empty()) {
      out_.add("no_gpu", severity::note, "There is no NVIDIA driver, and no build here wants one.");
    } else if (in_container()) {
      out_.add("driver_missing", severity::error,
               "There is no NVIDIA driver in this container. It comes from the host, and only to a "
               "container that is started with GPUs.",
               "Install NVIDIA's Container Toolkit on the host, and start the container with: "
               "docker run --gpus all");
    } else if (machine_.has_no_gpu()) {
      out_.add("driver_missing", severity::error,
               "The build is for CUDA, and this machine has no NVIDIA GPU or driver.",
               "Run it on the CPU, or on a machine with an NVIDIA GPU.");
    } else {
      out_.add("driver_missing", severity::error,
               std::string("There is no NVIDIA driver: the loader finds no ") +
                   remedies_.driver_file + '.',
               driver_fix(machine_, machine_.tables.least_driver(cuda_)));
    }
    return false;
  }

  /// The kernel module and libcuda must be of one release, unless libcuda is from a forward
  /// compatibility package, which works on data-centre GPUs.
  void judge_halves() {
    const version kernel(driver_.version);
    const version library(driver_.library_version);
    const bool differ = kernel && library && !kernel.matches(library);
    const bool seen =
        driver_.error == cu::driver_mismatch || driver_.nvml_error == nvml::version_mismatch;
    const severity level = machine_.started() ? severity::warning : severity::error;
    if (machine_.windows) {  // It has no forward compatibility.
      const bool refused = seen || driver_.error == cu::compat_unsupported;
      if (!refused && (!differ || machine_.started())) return;
      return out_.add(
          "driver_library_mismatch", level,
          "The driver that runs and its DLLs" + path_text() + " are of different releases.",
          "Restart Windows. If that is not enough, install NVIDIA's driver again.");
    }
    const bool packaged = in_container() || contains(driver_.path, "compat");
    const bool newer = library
                           ? library.first(1).is_after(kernel)
                           : packaged && kernel.first(1).is_before(
                                             machine_.tables.paired_driver(machine_.reported_cuda));
    bool consumer = false;
    bool dropped = false;
    for (const known_gpu& gpu : machine_.gpus) {
      consumer = consumer || gpu.consumer;
      dropped = dropped || known_machine::drops(library, gpu);
    }
    const bool tried = driver_.start != cuda_start::unknown || driver_.error != 0;
    const bool refused =
        driver_.error == cu::compat_unsupported || (!tried && newer && packaged && consumer);
    const bool compatible = newer && !consumer && !dropped &&
                            (machine_.reported_cuda || contains(driver_.path, "compat"));

    if (refused) {
      out_.add("forward_compat_unsupported", severity::error,
               "libcuda" + path_text() + " is newer than the kernel module" +
                   (kernel ? ' ' + kernel.text() : "") +
                   ". That is forward compatibility, which this GPU does not support.",
               packaged ? "Upgrade the host's driver, or remove the newer library: sudo apt purge "
                          "'cuda-compat-*'"
                        : "Take CUDA's compat folder off the library path, or if the driver was "
                          "just upgraded: sudo reboot");
    }
    if (!seen && (!differ || compatible || machine_.started() || (refused && packaged))) return;
    out_.add("driver_library_mismatch", level,
             differ ? "The kernel module is " + kernel.text() + " and the driver's library is " +
                          library.text() + ", and they must be the same."
                    : "The kernel module and the driver's libraries are of different releases.",
             in_container()
                 ? "Remove the driver's libraries and CUDA's compat folder from the image. If the "
                   "host's driver was just upgraded, on the host: sudo reboot"
                 : "After an upgrade the old module stays loaded, so: sudo reboot");
  }

  void judge_start() {
    if (driver_.start == cuda_start::hung) {
      const double waited = driver_.start_seconds.value_or(0);
      out_.add("driver_hung", severity::error,
               "The driver did not answer" +
                   (waited > 0 && waited < 1e6
                        ? " in " + decimal(static_cast<std::int64_t>(waited * 10) * 100) + " s"
                        : "") +
                   ", so a program would hang at its first CUDA call.",
               std::string("If it is only slow, give it longer. ") + remedies_.see_log);
    }
    if (driver_.start == cuda_start::crashed) {
      out_.add("driver_crashed", severity::error,
               "The driver" + path_text() + " crashed the process that started it.",
               "Install it again. " + driver_fix(machine_, {}));
    }
    switch (driver_.error) {
      case cu::success:
      case cu::stub_library:
      case cu::no_device:
      case cu::driver_mismatch:
      case cu::compat_unsupported:
      case cu::insufficient_driver:
      case cu::needs_newer_driver:
      case cu::no_kernel_image:
      case cu::ptx_too_new:
        return;  // Each has a rule of its own.
      case cu::system_not_ready:
        return out_.add("driver_error", severity::error,
                        "CUDA does not start (error 802): the NVSwitch fabric is not ready.",
                        remedies_.start_fabric);
      case cu::invalid_ptx:
        return out_.add("driver_error", severity::error,
                        "The driver cannot compile the build's PTX (error 218).",
                        "Build it with machine code for this GPU: nvcc -arch=native");
      case cu::no_jit_compiler:
        return out_.add("driver_error", severity::error,
                        "The driver's PTX compiler is missing (error 221).",
                        remedies_.install_compiler + driver_fix(machine_, {}));
      default:
        if (driver_.error == cu::invalid_device && hides_all()) return;
        out_.add("driver_error", severity::error,
                 "CUDA does not start: it gives error " + std::to_string(driver_.error) + '.',
                 remedies_.see_log);
    }
  }

  /// Frameworks count GPUs through NVML, so they can meet its fault even where CUDA starts.
  void judge_nvml() {
    const bool hung = driver_.nvml_error == nvml::timed_out;
    if ((!hung && driver_.nvml_error != nvml::unknown_error) || out_.worst() != nullptr) return;
    out_.add("nvml_broken", severity::warning,
             std::string("NVML ") + (hung ? "does not answer" : "fails or crashes") +
                 ", so nvidia-smi and a framework that counts GPUs through it may too.",
             remedies_.see_log);
  }

  /// Each branch of drivers knows only some families.
  void judge_support() {
    if (machine_.started()) return;
    bool any_kept = false;
    for (const known_gpu& gpu : machine_.used) {
      any_kept = any_kept || !known_machine::drops(machine_.driver, gpu);
    }
    for (const known_gpu& gpu : machine_.used) {
      const version branch = machine_.driver.first(1);
      if (known_machine::drops(branch, gpu)) {
        out_.add("driver_too_new", any_kept ? severity::warning : severity::error,
                 "Support for " + gpu.title + " ends with branch " + gpu.family.last_driver.text() +
                     ", and this is " + machine_.driver_text() + '.',
                 any_kept ? "Do without that GPU: the driver passes over it, and the others work."
                          : driver_fix(machine_, {}));
      }
      if (branch.is_before(machine_.first_driver_for(gpu))) {
        out_.add("driver_too_old", severity::error,
                 gpu.title + " needs a driver of branch " + machine_.first_driver_for(gpu).text() +
                     " or later, and this is " + machine_.driver_text() + '.',
                 driver_fix(machine_, machine_.tables.least_driver(cuda_)));
      }
    }
  }

  void judge_devices() {
    for (std::size_t i = 0; i < machine_.gpus.size(); ++i) {
      const gpu_access access = (*machine_.facts.gpus)[i].access;
      if (access != gpu_access::lost && access != gpu_access::prohibited) continue;
      out_.add("gpu_unusable", machine_.gpus.size() == 1 ? severity::error : severity::warning,
               machine_.gpus[i].title + (access == gpu_access::lost
                                             ? " does not answer."
                                             : " is in a compute mode that lets no program in."),
               access == gpu_access::lost ? remedies_.revive_gpu : remedies_.allow_programs);
    }
    const bool none = machine_.has_no_gpu() || (driver_.error == cu::no_device && !hides_all());
    if (!none || driver_.absent() || out_.worst() != nullptr) return;
    const bool matters = wanted_ || !machine_.gpus.empty();
    out_.add("no_gpu", matters ? severity::error : severity::note, "The driver finds no GPU.",
             !matters         ? ""
             : in_container() ? "Start the container with its GPUs: docker run --gpus all"
                              : remedies_.see_gpu);
  }

  [[nodiscard]] bool has_mask() const {
    return machine_.facts.environment && machine_.facts.environment->mask;
  }

  /// Where the mask's reading is in doubt, CUDA's own answer settles it.
  [[nodiscard]] bool hides_all() const {
    if (!has_mask() || machine_.has_no_gpu()) return false;
    if (machine_.view.gpus.empty()) return machine_.view.exact || driver_.error != 0;
    // With the GPUs unknown, any first entry but 0 may be out of range.
    return !machine_.facts.gpus && driver_.error == cu::no_device &&
           machine_.view.gpus[0].entry != "0";
  }

  void judge_mask() {
    const bool matters = wanted_ || driver_.error != 0 || machine_.shows_signs_of_gpu();
    if (!has_mask() || machine_.has_no_gpu() || !matters) return;
    const std::string mask =
        std::string(mask_variable) + '=' + quote(*machine_.facts.environment->mask);
    const std::string faults = join(machine_.view.warnings, "; ");
    if (hides_all()) {
      // With no fault in it, it is one of the ways to ask for no GPU.
      const bool deliberate = faults.empty() && machine_.view.gpus.empty();
      out_.add("mask_hides_all", deliberate ? severity::warning : severity::error,
               mask + " hides every GPU" + (faults.empty() ? "." : ": " + faults + '.'),
               std::string("Name GPUs by their numbers from 0, or show them all: ") +
                   remedies_.unset_mask);
    } else if (!faults.empty()) {
      out_.add("mask_suspect", severity::note, mask + ": " + faults + '.',
               "See what it shows: reins gpus");
    }
  }

  const known_machine& machine_;
  const driver_facts& driver_;
  const tables::remedies& remedies_;
  bool wanted_;
  version cuda_;
  verdicts& out_;
};

}  // namespace detail
REINS_NAMESPACE_END
