// Cores used over an interval, by thread, and the time throttled.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../detail/os/cpu_quota.hpp"
#include "../detail/os/threads.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline double cores(std::chrono::nanoseconds cpu, std::chrono::nanoseconds wall) {
  return wall.count() > 0 ? static_cast<double>(cpu.count()) / static_cast<double>(wall.count())
                          : 0;
}

}  // namespace detail

struct thread_usage {
  int id;  ///< The kernel's, as `top -H` shows it.
  std::string name;
  std::chrono::nanoseconds cpu;
  double cores;
};

struct cpu_usage {
  std::chrono::nanoseconds wall{};
  /// Of the whole process, threads that have ended among them. Child processes are not counted.
  std::chrono::nanoseconds cpu{};
  /// How long a quota held back this process's cgroup, its other processes too, summed over CPUs.
  /// Of several quotas, the one that held it back longest. No value where there is no quota.
  std::optional<std::chrono::nanoseconds> throttled{};
  /// Those alive at the end of the interval, the busiest first.
  std::vector<thread_usage> threads{};

  /// CPU time over wall time.
  [[nodiscard]] double cores() const { return detail::cores(cpu, wall); }
};

/// Starts an interval when it is made. It runs no thread.
class cpu_meter {
 public:
  cpu_meter() : quotas_(detail::read_cpu_quotas().quotas), start_(take_sample()) {}

  /// The use since the interval started.
  [[nodiscard]] cpu_usage read() const { return since_start(take_sample()); }

  /// As read(), and starts the next interval.
  cpu_usage lap() {
    sample now = take_sample();
    cpu_usage usage = since_start(now);
    start_ = std::move(now);
    return usage;
  }

 private:
  static constexpr std::uint64_t unread = ~std::uint64_t{0};

  struct sample {
    std::vector<thread_usage> threads;  ///< Their ids, and their CPU time since they started.
    std::chrono::nanoseconds cpu{};
    std::chrono::steady_clock::time_point time;
    std::vector<std::uint64_t> throttled;  ///< Nanoseconds for each of quotas_, or `unread`.
  };

  [[nodiscard]] sample take_sample() const {
    sample now;
    for (const auto& quota : quotas_) {
      const std::optional<std::chrono::nanoseconds> time = detail::read_throttled(quota);
      now.throttled.push_back(time ? static_cast<std::uint64_t>(time->count()) : unread);
    }
    // Threads first: reading a running thread's clock brings the process's total up to date.
    for (const int id : detail::thread_ids()) {
      if (const auto time = detail::thread_cpu_time(id)) now.threads.push_back({id, {}, *time, 0});
    }
    now.cpu = detail::process_cpu_time();
    now.time = std::chrono::steady_clock::now();
    return now;
  }

  [[nodiscard]] cpu_usage since_start(const sample& now) const {
    cpu_usage usage{now.time - start_.time, now.cpu - start_.cpu};
    for (std::size_t i = 0; i < quotas_.size(); ++i) {
      if (now.throttled[i] == unread || start_.throttled[i] == unread) continue;
      const std::chrono::nanoseconds held_back(
          static_cast<std::int64_t>(now.throttled[i] - start_.throttled[i]));
      if (usage.throttled < held_back) usage.throttled = held_back;
    }
    for (thread_usage thread : now.threads) {
      for (const thread_usage& old : start_.threads) {
        if (old.id == thread.id && old.cpu <= thread.cpu) thread.cpu -= old.cpu;  // Or a reused id.
      }
      thread.name = detail::thread_name(thread.id);
      thread.cores = detail::cores(thread.cpu, usage.wall);
      std::vector<thread_usage>& sorted = usage.threads;
      std::size_t place = sorted.size();
      sorted.push_back(thread);
      for (; place > 0 && sorted[place - 1].cpu < thread.cpu; --place) {
        sorted[place] = std::move(sorted[place - 1]);
      }
      sorted[place] = std::move(thread);
    }
    return usage;
  }

  std::vector<detail::cpu_quota> quotas_;
  sample start_;
};

REINS_NAMESPACE_END
