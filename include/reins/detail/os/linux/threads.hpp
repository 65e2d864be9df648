// The threads of this process, and the CPU time that they have used.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "../../core/count.hpp"
#include "../../core/text.hpp"
#include "../file.hpp"
#include "../posix/clocks.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline int this_thread_id() { return static_cast<int>(::syscall(SYS_gettid)); }

/// Identifies this thread, also against threads that have ended. The id is enough on Linux, which
/// reuses an id only after it has used all the others.
inline std::uintptr_t this_thread_stamp() { return static_cast<std::uintptr_t>(this_thread_id()); }

/// Empty where /proc cannot be read.
inline std::vector<int> thread_ids() {
  std::vector<int> ids;
  for (const std::string& name : list_folder("/proc/self/task")) {
    if (const std::optional<int> id = parse_count(name)) ids.push_back(*id);
  }
  return ids;
}

inline std::string thread_name(int id) {
  return std::string(trim(read_file("/proc/self/task/" + std::to_string(id) + "/comm").text, "\n"));
}

inline constexpr bool thread_clocks_are_exact = true;

/// Exact even for a running thread, unlike /proc, which advances one tick at a time. No value if
/// the thread has ended.
inline std::optional<std::chrono::nanoseconds> thread_cpu_time(int id) {
  // Builds the clock id from a thread id, as pthread_getcpuclockid does from a pthread_t.
  constexpr unsigned per_thread_scheduler_clock = 6;
  return read_clock(
      static_cast<clockid_t>((~static_cast<unsigned>(id) << 3U) | per_thread_scheduler_clock));
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
