// What a thread_pool's policies are handed on each new worker, and the policy that pins it.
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

/// A pool's policy is a value with `void start(reins::pool_worker&) const`. It is called on each
/// new worker, one at a time, before that takes any work. If it throws, so does the call that was
/// making or growing the pool.
class pool_worker {
 public:
  pool_worker(int number, const std::vector<int>& cpus) : number_(number), cpus_(cpus) {}

  /// From 1. The calling thread, which the pool leaves as it is, counts as 0.
  [[nodiscard]] int number() const noexcept { return number_; }

  /// The CPUs that the pool inherited, in the order to use them in: first the one that it was made
  /// on, then one of each other core, and then the rest. Empty if the system does not say.
  [[nodiscard]] const std::vector<int>& cpus() const noexcept { return cpus_; }

  /// Throws invalid_request unless `cpu` is one of cpus(), and the system agrees.
  void pin(int cpu) const {
    const detail::cpu_set inherited(cpus_);
    if (cpu < 0 || !inherited.contains(cpu) ||
        !detail::set_affinity(detail::calling_thread, detail::cpu_set({cpu}))) {
      throw invalid_request("cannot pin worker " + std::to_string(number_) + " to CPU " +
                            std::to_string(cpu) + ": the pool inherited CPUs " + inherited.text());
    }
  }

  /// In place of reins-pool-N. The system keeps the first 15 bytes.
  void rename(const char* name) const { detail::name_this_thread(name); }

 private:
  int number_;
  const std::vector<int>& cpus_;
};

/// Keeps each worker on one inherited CPU, and on a core of its own while there are cores left.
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
