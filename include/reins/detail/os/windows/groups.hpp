// Processor groups. Windows divides CPUs into groups of at most 64, and an affinity is a mask
// within one group. reins numbers the CPUs consecutively across the groups.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "../cpu_set.hpp"
#include "api.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::win32 {

class processor_groups {
 public:
  /// `sizes` has the number of CPUs in each group.
  explicit processor_groups(std::vector<int> sizes) : sizes_(std::move(sizes)) {}

  static processor_groups of_machine() {
    std::vector<int> sizes(api().count_groups());
    for (std::size_t group = 0; group < sizes.size(); ++group) {
      sizes[group] = static_cast<int>(api().count_processors(static_cast<std::uint16_t>(group)));
    }
    return processor_groups(std::move(sizes));
  }

  [[nodiscard]] std::size_t count() const { return sizes_.size(); }

  /// The number of a group's first CPU.
  [[nodiscard]] int first(std::size_t group) const {
    int cpu = 0;
    for (std::size_t i = 0; i < group && i < count(); ++i) cpu += sizes_[i];
    return cpu;
  }

  static group_affinity whole(std::uint16_t group) { return {~std::uintptr_t{0}, group}; }

  [[nodiscard]] cpu_set cpus(const std::vector<group_affinity>& masks) const {
    cpu_set set;
    for (const group_affinity& each : masks) {
      for (int bit = 0; bit < size(each.group); ++bit) {
        if ((each.mask & mask_of(bit)) != 0) set.add(first(each.group) + bit);
      }
    }
    return set;
  }

  /// The part of `set` in the `preferred` group, or else in the first that has any.
  [[nodiscard]] group_affinity mask(const cpu_set& set, std::uint16_t preferred) const {
    group_affinity part = part_in(set, preferred);
    for (std::uint16_t group = 0; part.mask == 0 && group < count(); ++group) {
      part = part_in(set, group);
    }
    return part;
  }

  /// The CPUs that a thread with the mask `own` may run on. `spanned` has the groups that a thread
  /// gets by default, and `granted` the job object's affinity, if any. A thread that was given
  /// exactly one whole group looks the same as a thread with the default.
  [[nodiscard]] cpu_set reach(const group_affinity& own, const std::vector<group_affinity>& spanned,
                              const std::vector<group_affinity>& granted) const {
    const auto bounded = [&](const cpu_set& set) {
      return granted.empty() ? set : set.within(cpus(granted));
    };
    cpu_set set = cpus({own});
    if (spanned.size() < 2 || set != bounded(cpus({whole(own.group)}))) return set;
    return bounded(cpus(spanned));
  }

 private:
  static std::uintptr_t mask_of(int bit) { return std::uintptr_t{1} << static_cast<unsigned>(bit); }

  /// A 32-bit process sees only as many CPUs of a group as its masks have bits.
  [[nodiscard]] int size(std::size_t group) const {
    constexpr int bits = 8 * sizeof(std::uintptr_t);
    return group >= count() ? 0 : (std::min)(sizes_[group], bits);
  }

  [[nodiscard]] group_affinity part_in(const cpu_set& set, std::uint16_t group) const {
    group_affinity part{0, group};
    for (int bit = 0; bit < size(group); ++bit) {
      if (set.contains(first(group) + bit)) part.mask |= mask_of(bit);
    }
    return part;
  }

  std::vector<int> sizes_;
};

inline constexpr std::uint16_t all_groups = 0xFFFF;  // ALL_PROCESSOR_GROUPS

/// The groups in which the process has threads, each with a full mask. Empty if that is unknown.
inline std::vector<group_affinity> groups_of(handle process) {
  alignas(dword) std::uint16_t numbers[64];
  std::uint16_t count = 64;
  std::vector<group_affinity> groups;
  if (api().process_groups(process, &count, numbers) == 0) return groups;
  for (std::size_t i = 0; i < count; ++i) groups.push_back(processor_groups::whole(numbers[i]));
  return groups;
}

}  // namespace detail::win32
REINS_NAMESPACE_END

#endif
