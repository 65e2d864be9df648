// What follows from a snapshot about its machine, whatever the build.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "../../gpu/mask.hpp"
#include "../../versions/snapshot.hpp"
#include "../tables/remedies.hpp"
#include "architectures.hpp"
#include "nvidia.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct known_gpu {
  std::string title;  ///< "\"Tesla T4\" (7.5)"
  version capability;
  family_row family;
  bool consumer;
};

inline bool is_of_windows(const snapshot& taken) {
  return starts_with(lower(trim_value(taken.os)), "win");
}

class known_machine {
 public:
  explicit known_machine(const snapshot& taken)
      : facts(taken),
        windows(is_of_windows(taken)),
        tables(windows),
        remedies(windows ? detail::tables::windows_remedies : detail::tables::linux_remedies),
        driver(taken.driver.version.empty() ? taken.driver.library_version : taken.driver.version),
        reported_cuda(version(taken.driver.cuda).first(2)),
        toolkit(taken.toolkit),
        cudnn(taken.cudnn) {
    if (taken.gpus) {
      for (const gpu_info& gpu : *taken.gpus) gpus.push_back(describe(gpu));
    }
    read_mask();
  }

  [[nodiscard]] bool has_no_gpu() const { return facts.gpus && facts.gpus->empty(); }
  [[nodiscard]] bool knows_driver() const { return driver || reported_cuda; }

  [[nodiscard]] bool shows_signs_of_gpu() const {
    return !gpus.empty() || (!facts.gpus && !facts.driver.absent() && knows_driver());
  }

  /// Whether CUDA was seen to start.
  [[nodiscard]] bool started() const {
    return facts.driver.start == cuda_start::returned && facts.driver.error == 0;
  }

  /// Whether CUDA was not tried, because the system has no child process to try it in.
  [[nodiscard]] bool left_untried() const {
    return (windows || facts.os == "other") && facts.driver.present == true &&
           facts.driver.start == cuda_start::unknown && facts.driver.error == 0;
  }

  /// Whether `used` may for that reason hold GPUs that come later, or that the mask hides.
  [[nodiscard]] bool uses_unknown_gpu() const {
    return left_untried() && !used_in_order && used.size() > 1;
  }

  /// The newest CUDA that the driver runs. libcuda's word comes first, since a forward
  /// compatibility package raises it.
  [[nodiscard]] version driver_cuda() const {
    return reported_cuda ? reported_cuda : tables.cuda_of_driver(driver);
  }

  /// "driver 550.163.01 (CUDA 12.4)"
  [[nodiscard]] std::string driver_text() const {
    const std::string name = driver ? "driver " + driver.text() : "the driver";
    const bool past_table = !reported_cuda && driver.is_after(newest_driver());
    return driver_cuda() && !past_table ? name + " (CUDA " + driver_cuda().text() + ')' : name;
  }

  [[nodiscard]] version newest_driver() const { return tables.last_toolkit().paired[0].first(1); }

  /// Whether the driver is known to be too old for the machine code of `cuda`. A CUDA past the
  /// table needs at least what the table's last does.
  [[nodiscard]] bool is_too_old_for(version cuda) const {
    const version known = tables.toolkit(cuda).cuda;
    if (!known) return false;
    if (reported_cuda) {
      if (!reported_cuda.is_before(known)) return false;
      if (known[0] < first_compatible_major || reported_cuda[0] < known[0]) return true;
      if (tables.cuda_of_driver(driver).is_before(reported_cuda)) return false;
    }
    return driver.is_before(tables.least_driver(cuda));
  }

  /// The same for its PTX.
  [[nodiscard]] bool cannot_compile(version cuda) const {
    return driver_cuda().is_before(tables.toolkit(cuda).cuda);
  }

  /// The GPU whose support ends first, or null if none's has.
  [[nodiscard]] const known_gpu* first_to_retire() const {
    const known_gpu* found = nullptr;
    for (const known_gpu& gpu : gpus) {
      const version last = gpu.family.last_driver;
      if (last && (found == nullptr || last.is_before(found->family.last_driver))) found = &gpu;
    }
    return found;
  }

  /// Whether `release`, of a driver, is past the last branch for `gpu`. On Windows the releases of
  /// one branch run on for a few numbers, as 581.57 in 580.
  [[nodiscard]] static bool drops(version release, const known_gpu& gpu) {
    const version last = gpu.family.last_driver;
    return last && release[0] > last[0] + 5 && !is_embedded(gpu.capability);
  }

  [[nodiscard]] bool is_jetson() const { return !gpus.empty() && is_embedded(gpus[0].capability); }

  /// One that is used and is newer than the tables, or null.
  [[nodiscard]] const known_gpu* gpu_past_table() const {
    for (const known_gpu& gpu : used) {
      if (gpu.capability.first(1).is_after(tables.last_toolkit().newest)) return &gpu;
    }
    return nullptr;
  }

  /// The oldest branch of drivers that knows `gpu`.
  [[nodiscard]] version first_driver_for(const known_gpu& gpu) const {
    if (is_embedded(gpu.capability)) return {};
    return tables.paired_driver(gpu.family.first_cuda).first(1);
  }

  /// From this major on, a driver runs the machine code of later minors.
  static constexpr int first_compatible_major = 11;

  const snapshot& facts;
  bool windows;
  nvidia_tables tables;
  const detail::tables::remedies& remedies;
  version driver;
  version reported_cuda;
  version toolkit;
  version cudnn;
  std::vector<known_gpu> gpus;
  gpu_view view;
  /// Those that a program may use: the mask's where that is known and shows any, and else all.
  std::vector<known_gpu> used;
  bool used_in_order = false;

 private:
  [[nodiscard]] known_gpu describe(const gpu_info& gpu) const {
    const version capability =
        gpu.capability ? version(gpu.capability->major_version, gpu.capability->minor_version)
                       : nvidia_tables::capability_of(gpu.name);
    std::string title = gpu.name.empty() ? "a GPU" : quote(gpu.name);
    if (capability) title += " (capability " + capability.text() + ')';
    const std::string name = lower(gpu.name);
    // "RTX 3090" is a GeForce, and "RTX 6000" is not.
    const std::size_t series = name.find("rtx ");
    const int model = series == std::string::npos ? 0 : version(name.substr(series + 4))[0];
    const bool consumer = contains(name, "geforce") || contains(name, "titan") ||
                          contains(name, "gtx") || model % 100 != 0;
    return {title, capability, tables.family(capability), consumer};
  }

  void read_mask() {
    gpu_list list;
    if (facts.gpus) list = {*facts.gpus, true};
    int next = 0;
    for (gpu_info& gpu : list.gpus) {
      gpu.mask_index.reset();
      if (facts.gpus_ordered && gpu.reachable() && !gpu.mig) gpu.mask_index = next++;
    }
    view = read_gpu_mask(facts.environment ? facts.environment->mask : std::nullopt, list);
    used_in_order = view.settled() && !view.gpus.empty();
    for (std::size_t i = 0; i < (used_in_order ? view.gpus.size() : gpus.size()); ++i) {
      const std::size_t position = used_in_order ? *view.gpus[i].position : i;
      if (list.gpus[position].reachable()) used.push_back(gpus[position]);
    }
  }
};

}  // namespace detail
REINS_NAMESPACE_END
