// The rules for the toolkit's libraries and cuDNN that a build loads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "verdicts.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline void judge_missing(const std::vector<library_facts>& libraries,
                          const tables::remedies& remedies, verdicts& out) {
  std::vector<std::string> names;
  for (const library_facts& library : libraries) {
    // The driver has its own rules.
    if (library.origin != "missing" || starts_with(library.name, "libcuda.so") ||
        library.name == remedies.driver_file)
      continue;
    names.push_back(quote(library.name));
  }
  if (names.empty()) return;
  out.add("library_missing", severity::error,
          "The build needs " + join(names, ", ") + ", which the loader does not find.",
          std::string("Install the CUDA toolkit or cuDNN of that version, and put its ") +
              remedies.library_folder + " folder on " + remedies.library_path + '.',
          true);
}

/// Whether other libraries are known to fail beside an older minor of this one.
inline bool is_coupled(std::string_view name) {
  return starts_with(name, "libcudnn") || starts_with(name, "libnvJitLink") ||
         starts_with(name, "libcublas") || starts_with(name, "libnccl");
}

/// Each library that the loader picks in place of the build's own. `older` is how grave an older
/// minor of a coupled one is.
inline void judge_shadows(const std::vector<library_facts>& libraries, severity older,
                          const tables::remedies& remedies, verdicts& out) {
  for (const library_facts& library : libraries) {
    const std::string name = quote(library.name);
    const version picked(library.version);
    const version own(library.bundled_version);
    if (!own || !picked || picked.matches(own)) continue;
    const bool breaks = picked[0] != own[0] || picked.first(2).is_before(own);
    const bool preloaded = library.origin == "LD_PRELOAD";
    const bool by_variable = preloaded || library.origin == remedies.library_path;
    out.add("library_shadowed",
            picked[0] != own[0] ? severity::error
            : breaks            ? (is_coupled(library.name) ? older : severity::warning)
                                : severity::note,
            "The loader picks " + name + ' ' + picked.text() +
                (by_variable ? " from " + library.origin : "") +
                (library.path.empty() ? "" : " (" + escape(library.path) + ')') +
                " over the build's own " + own.text() + (breaks ? "." : ", which should work."),
            !breaks     ? ""
            : preloaded ? "Let the build use its own: unset LD_PRELOAD"
            : by_variable || library.origin.empty()
                ? remedies.drop_folder
                : std::string("Remove that copy, or put the folder of the build's own on ") +
                      remedies.library_path + '.');
  }
}

class library_rules {
 public:
  /// `loaded` is what the loader picks for the build, as far as that is known.
  library_rules(const known_machine& machine, const known_build& build,
                const std::vector<library_facts>& loaded, verdicts& out)
      : machine_(machine), build_(build), loaded_(loaded), out_(out) {}

  void apply() {
    if (machine_.windows && loaded_.empty()) {
      out_.unchecked.emplace_back("which of NVIDIA's DLLs the build loads");
    }
    judge_missing(loaded_, machine_.remedies, out_);
    // These take a range of NVIDIA's wheels, so their own need not be the least that works.
    const bool lenient = build_.is(framework_id::tensorflow) || build_.is(framework_id::jax) ||
                         build_.is(framework_id::onnxruntime);
    judge_shadows(loaded_, lenient ? severity::warning : severity::error, machine_.remedies, out_);
    judge_toolkit();
    const version picked = loaded_version("libcudnn.so");
    const bool own = build_.libraries == library_source::own;
    judge_cudnn(picked ? picked : own ? version() : machine_.cudnn, static_cast<bool>(picked));
    if (picked || own || (build_.cudnn && build_.libraries == library_source::system)) {
      judge_cudnn_on_gpus(picked ? picked : own ? build_.cudnn : machine_.cudnn);
    }
  }

 private:
  [[nodiscard]] version loaded_version(std::string_view name) const {
    for (const library_facts& library : loaded_) {
      if (starts_with(library.name, name)) return version(library.version);
    }
    return {};
  }

  /// Other programs have the runtime linked in, or name the libraries that they need.
  void judge_toolkit() {
    if (build_.kind == nullptr || build_.libraries == library_source::own || !build_.cuda) return;
    if (loaded_version("libcudart.so") || loaded_version("libcublas.so")) return;
    if (!machine_.toolkit) {
      if (build_.libraries != library_source::system) return;
      out_.unchecked.emplace_back(
          "the system's CUDA toolkit, which the build uses and which is unknown");
      return;
    }
    // Before 11 each minor's libraries had another name. Paddle opens them with no version.
    const bool by_major = build_.cuda[0] >= known_machine::first_compatible_major;
    const bool fits =
        machine_.toolkit[0] == build_.cuda[0] &&
        (by_major || (build_.is(framework_id::paddle) ? !machine_.toolkit.is_before(build_.cuda)
                                                      : machine_.toolkit.matches(build_.cuda)));
    // TensorFlow needs cuSOLVER, whose name changed between 11.0 and 11.1.
    const version first(known_machine::first_compatible_major, 0);
    const bool renamed = build_.is(framework_id::tensorflow) && machine_.toolkit.size() > 1 &&
                         machine_.toolkit.matches(first) != build_.cuda.matches(first);
    if (fits && !renamed) return;
    if (build_.libraries == library_source::either) {
      out_.unchecked.push_back(
          "whether the build has NVIDIA's wheels, without which the system's CUDA " +
          machine_.toolkit.text() + " would not do");
      return;
    }
    out_.add("toolkit_mismatch", severity::error,
             build_.text() + " uses the system's CUDA libraries, and those are " +
                 machine_.toolkit.text() + '.',
             "Install the CUDA " + build_.cuda.text() + " toolkit.", true);
  }

  /// Early releases demand the very minor that they were compiled against, as all did before 7.
  [[nodiscard]] bool needs_same_minor() const {
    const bool early_torch =
        build_.kind != nullptr && build_.kind->is_torch() && build_.number.is_before(version(1));
    return build_.cudnn[0] < 7 || early_torch ||
           (build_.is(framework_id::tensorflow) && build_.number.is_before(version(1, 8)));
  }

  /// `certain` says that the loader is known to pick `found`.
  void judge_cudnn(version found, bool certain) {
    if (!build_.cudnn || (!found && build_.libraries == library_source::own)) return;
    if (!found) {
      out_.unchecked.emplace_back("the build against the cuDNN that it loads, which is unknown");
      return;
    }
    const version compiled = build_.cudnn.first(2);
    const bool fits = needs_same_minor() ? found.matches(compiled)
                                         : found[0] == compiled[0] && !found.is_before(compiled);
    if (fits) return;
    const bool may_have_own = !certain && build_.libraries == library_source::either;
    if (may_have_own && build_.cudnn_from_table) {
      out_.unchecked.push_back(
          "whether the build has NVIDIA's wheels, without which the system's cuDNN " +
          found.text() + " would not do");
      return;
    }
    const std::string wanted =
        needs_same_minor() || compiled.size() == 1
            ? compiled.text()
            : compiled.text() + " or a later " + compiled.first(1).text() + ".x";
    // Paddle itself only warns of an older minor.
    const bool tolerated = build_.is(framework_id::paddle) && found[0] == compiled[0];
    out_.add("cudnn_mismatch", may_have_own || tolerated ? severity::warning : severity::error,
             build_.title + " needs cuDNN " + wanted + ", and " +
                 (certain ? "loads " : "the system has ") + found.text() +
                 (may_have_own ? ", which it uses unless it has NVIDIA's wheels." : "."),
             out_.has("library_shadowed")
                 ? "Let the build use its own copy, as under library_shadowed."
                 : "Install cuDNN " + wanted + '.',
             !out_.has("library_shadowed"));
  }

  void judge_cudnn_on_gpus(version cudnn) {
    const version oldest = machine_.tables.oldest_for_cudnn(cudnn, build_.cuda.first(1));
    // A build with no code for the GPU fails before cuDNN does.
    if (out_.has("no_kernel_image")) return;
    for (const known_gpu& gpu : machine_.used) {
      if (!gpu.capability.is_before(oldest)) continue;
      out_.add("cudnn_mismatch", machine_.uses_unknown_gpu() ? severity::warning : severity::error,
               "cuDNN " + cudnn.text() + " starts at capability " + oldest.text() +
                   ", so it does not run on " + gpu.title + '.',
               build_.cuda[0] == 12 ? "Use an older one: pip install \"nvidia-cudnn-cu12<9.11\""
                                    : "Use an older cuDNN.",
               true);
    }
  }

  const known_machine& machine_;
  const known_build& build_;
  const std::vector<library_facts>& loaded_;
  verdicts& out_;
};

/// Whether the framework's makers have a GPU build for this system.
inline bool has_gpu_build_for(const known_machine& machine, const known_build& build) {
  if (!machine.windows) return true;
  return !build.is(framework_id::jax) &&
         !(build.is(framework_id::tensorflow) && build.number.is_after(version(2, 10)));
}

}  // namespace detail
REINS_NAMESPACE_END
