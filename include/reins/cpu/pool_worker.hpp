// Policies for a thread_pool's workers: the interface that they get, and pin_workers.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../core/error.hpp"
#include "../detail/os/affinity.hpp"
#include "../detail/os/native_thread.hpp"

REINS_NAMESPACE_BEGIN

/// A new worker, as a pool's policies see it.
///
/// A pool policy is a value with `void start(reins::pool_worker&) const`. That function is called
/// on each new worker thread, one worker at a time, before the worker takes any work. If it throws,
/// the pool's constructor or resize() throws the same exception.
class pool_worker {
 public:
  pool_worker(int number, const std::vector<int>& cpus) : number_(number), cpus_(cpus) {}

  /// Workers count from 1. Number 0 is the calling thread, to which no policy is applied.
  [[nodiscard]] int number() const noexcept { return number_; }

  /// The CPUs that the pool inherited, best first: the CPU on which the pool was created, then one
  /// CPU of each other core, then the rest. Empty if the affinity cannot be read.
  [[nodiscard]] const std::vector<int>& cpus() const noexcept { return cpus_; }

  /// Binds this worker to `cpu`. Throws invalid_request if `cpu` is not in cpus(), or if the system
  /// refuses.
  void pin(int cpu) const {
    const detail::cpu_set inherited(cpus_);
    if (cpu < 0 || !inherited.contains(cpu) ||
        !detail::set_affinity(detail::calling_thread, detail::cpu_set({cpu}))) {
      throw invalid_request("cannot pin worker " + std::to_string(number_) + " to CPU " +
                            std::to_string(cpu) + ": the pool inherited CPUs " + inherited.text());
    }
  }

  /// Replaces the thread's name, which is reins-pool-N by default. Linux keeps the first 15 bytes.
  void rename(const char* name) const { detail::name_this_thread(name); }

 private:
  int number_;
  const std::vector<int>& cpus_;
};

/// Pins each worker to one inherited CPU, and to a core of its own for as long as free cores
/// remain.
struct pin_workers {
  static void start(pool_worker& worker) {
    const std::vector<int>& cpus = worker.cpus();
    if (!cpus.empty()) worker.pin(cpus[static_cast<std::size_t>(worker.number()) % cpus.size()]);
  }
};

namespace detail {

template <class Policy, class = void>
inline constexpr bool is_pool_policy = false;

template <class Policy>
inline constexpr bool is_pool_policy<
    Policy,
    std::void_t<decltype(std::declval<const Policy&>().start(std::declval<pool_worker&>()))>> =
    true;

}  // namespace detail
REINS_NAMESPACE_END
