// Which CPUs a thread may run on.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "../cpu_set.hpp"
#include "api.hpp"
#include "groups.hpp"
#include "job.hpp"
#include "threads.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

namespace win32 {

/// One thread's mask in its own group.
class thread_mask {
 public:
  explicit thread_mask(int id) {
    constexpr dword to_query_and_set = 0x0060;  // THREAD_QUERY_INFORMATION | THREAD_SET_INFORMATION
    if (id != calling_thread) opened_ = open_thread(id, to_query_and_set);
    thread_ = id == calling_thread ? api().this_thread() : opened_.get();
    if (thread_ != nullptr) api().get_thread_affinity(thread_, &mask_);
  }

  explicit operator bool() const { return mask_.mask != 0; }

  /// The mask at the time of construction.
  [[nodiscard]] const group_affinity& get() const { return mask_; }

  [[nodiscard]] bool set(const group_affinity& mask) const {
    return mask.mask != 0 && api().set_thread_affinity(thread_, &mask, nullptr) != 0;
  }

 private:
  owned_handle opened_;
  handle thread_ = nullptr;
  group_affinity mask_;
};

/// The mask is 0 if the process spans several groups.
inline group_affinity process_mask(handle process) {
  const std::vector<group_affinity> groups = groups_of(process);
  group_affinity own{0, groups.empty() ? std::uint16_t{0} : groups[0].group};
  std::uintptr_t machine = 0;
  if (groups.size() < 2) api().get_process_affinity(process, &own.mask, &machine);
  return own;
}

}  // namespace win32

inline int online_cpus() {
  return static_cast<int>(win32::api().count_processors(win32::all_groups));
}

inline int current_cpu() {
  win32::processor_number own{};
  win32::api().this_processor(&own);
  return win32::processor_groups::of_machine().first(own.group) + own.number;
}

/// `thread` may also be a process id, since threads and processes share one id space.
inline std::optional<cpu_set> get_affinity(int thread) {
  using namespace win32;
  const processor_groups machine = processor_groups::of_machine();
  if (const thread_mask own(thread); own) {
    if (machine.count() < 2 || !api().threads_span_groups) return machine.cpus({own.get()});
    return machine.reach(own.get(), groups_of(api().this_process()), job_affinity());
  }
  const owned_handle process = open_process(thread);
  if (!process) return std::nullopt;
  const group_affinity mask = process_mask(process.get());
  return mask.mask != 0 ? machine.cpus({mask}) : machine.cpus(groups_of(process.get()));
}

/// If `cpus` spans several groups, the thread gets only the part in one group, unless its affinity
/// already equals `cpus`.
inline bool set_affinity(int thread, const cpu_set& cpus) {
  if (get_affinity(thread) == cpus) return true;
  const win32::thread_mask own(thread);
  return own && own.set(win32::processor_groups::of_machine().mask(cpus, own.get().group));
}

/// The allowed CPUs in the caller's group, if there are enough, because a process's mask covers
/// only one group.
inline cpu_set cpus_for_a_cap(const cpu_set& allowed, int count) {
  const auto machine = win32::processor_groups::of_machine();
  const std::uint16_t group = win32::thread_mask(calling_thread).get().group;
  const cpu_set in_group = machine.cpus({machine.mask(allowed, group)});
  return in_group.size() >= count ? in_group : allowed;
}

/// A new thread or child inherits the process's mask, not the mask of the thread that starts it.
class process_bound {
 public:
  /// False for CPUs outside the process's own group.
  [[nodiscard]] bool narrow(const cpu_set& cpus) {
    using namespace win32;
    if (get_affinity(static_cast<int>(api().process_id())) == cpus) return true;
    const processor_groups machine = processor_groups::of_machine();
    const group_affinity wanted = machine.mask(cpus, thread_mask(calling_thread).get().group);
    std::uintptr_t before = 0;
    std::uintptr_t all = 0;
    api().get_process_affinity(api().this_process(), &before, &all);
    if (machine.cpus({wanted}) != cpus || !set(wanted.mask)) return false;
    if (before_ == 0) before_ = before;
    ours_ = wanted.mask;
    return machine.cpus({process_mask(api().this_process())}) == cpus;
  }

  /// Restores the mask, unless other code has changed it since. A process that spanned several
  /// groups stays in one.
  void release() {
    if (before_ != 0 && win32::process_mask(win32::api().this_process()).mask == ours_)
      set(before_);
    before_ = 0;
  }

 private:
  /// SetProcessAffinityMask overwrites every thread's mask too, so those are restored afterwards.
  static bool set(std::uintptr_t mask) {
    std::vector<win32::thread_mask> threads;
    for (const int id : thread_ids()) threads.emplace_back(id);
    if (win32::api().set_process_affinity(win32::api().this_process(), mask) == 0) return false;
    for (const win32::thread_mask& each : threads) {
      if (each && (each.get().mask & ~mask) == 0) static_cast<void>(each.set(each.get()));
    }
    return true;
  }

  std::uintptr_t before_ = 0;
  std::uintptr_t ours_ = 0;
};

/// On a machine with several groups, `start` takes a mask that is relative to one NUMA node.
inline std::string affinity_command(
    const cpu_set& cpus,
    const win32::processor_groups& machine = win32::processor_groups::of_machine()) {
  return machine.count() < 2 ? "start /affinity " + cpus.hex()
                             : "start /node N /affinity MASK, with a cap that fits one node";
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
