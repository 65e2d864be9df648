// What every OpenMP runtime has in common.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "../os/affinity.hpp"
#include "../os/fork.hpp"
#include "runtime.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class openmp_runtime : public runtime {
 public:
  using runtime::runtime;

  static constexpr const char* marker = "omp_get_max_threads";

  [[nodiscard]] int threads() const override { return get_threads_(); }
  void set_threads(int count) override { set_this_thread(count); }

  /// Nested teams would multiply the count, so they are turned off.
  void set_this_thread(int count) override {
    set_team_size(count);
    set_levels(1);
  }

  int enter_serial(reach /*extent*/) override {
    const int count = threads();
    if (count > 1) set_team_size(1);
    return count;
  }
  void leave_serial(int saved) override { set_team_size(saved); }

  void save_threads() override {
    runtime::save_threads();
    saved_levels_ = levels();
  }

  void restore_threads() override {
    set_threads(saved_threads());
    set_levels(saved_levels_);
  }

  void set_team_size(int count) const { set_threads_(count); }
  /// In the innermost region. The thread that started it is 0.
  [[nodiscard]] int member_number() const { return member_number_(); }
  [[nodiscard]] bool in_parallel() const { return in_parallel_() != 0; }

  /// Runs `body(data)` on each member of a team, the caller among them. A size of 0 is the default.
  virtual void parallel(void (*body)(void*), void* data, unsigned size) const = 0;

  /// Its workers and the threads that have called it, where it tells. This never starts it.
  [[nodiscard]] virtual std::optional<int> known_threads() const { return std::nullopt; }

  [[nodiscard]] bool started() const override { return known_threads() != 0; }

  /// Whether it will move its workers back out of an affinity of `cpus` CPUs.
  [[nodiscard]] virtual bool escapes_affinity(int cpus, const environment& at_load) const = 0;

  /// GNU's needs this: a child inherits the record of a team but not its threads, and waits for
  /// them for ever. Pausing ends the team before the fork, and each side starts a new one.
  bool end_team_before_forks(before_fork& guard) const {
    return guard.start(look_for<int(int)>("omp_pause_resource_all"));
  }

  /// The CPUs of each place that it binds threads to. Empty where it does not bind.
  [[nodiscard]] std::vector<cpu_set> places() const {
    const auto count = look_for<int()>("omp_get_num_places");
    const auto size = look_for<int(int)>("omp_get_place_num_procs");
    const auto list = look_for<void(int, int*)>("omp_get_place_proc_ids");
    std::vector<cpu_set> places;
    if (count == nullptr || size == nullptr || list == nullptr || !started()) return places;
    for (int place = 0; place < count(); ++place) {
      std::vector<int> cpus(static_cast<std::size_t>(size(place)));
      list(place, cpus.data());
      places.emplace_back(cpus);
    }
    return places;
  }

 protected:
  /// GOMP_parallel
  using gnu_region = void(void (*)(void*), void*, unsigned, unsigned);

  /// How many nested regions may each have a team.
  [[nodiscard]] int levels() const { return get_levels_() + (counts_levels_ ? 0 : 1); }
  void set_levels(int count) const { set_levels_(count - (counts_levels_ ? 0 : 1)); }

  [[nodiscard]] int saved_levels() const { return saved_levels_; }
  [[nodiscard]] int ask(const char* getter) const { return look_for<int()>(getter)(); }

 private:
  int (*get_threads_)() = need<int()>(marker);
  void (*set_threads_)(int) = need<void(int)>("omp_set_num_threads");
  /// OpenMP 2.0 only switches nesting on or off.
  bool counts_levels_ = home().defines("omp_get_max_active_levels");
  int (*get_levels_)() = need<int()>(counts_levels_ ? "omp_get_max_active_levels"
                                                    : "omp_get_nested");
  void (*set_levels_)(int) = need<void(int)>(counts_levels_ ? "omp_set_max_active_levels"
                                                            : "omp_set_nested");
  int (*member_number_)() = need<int()>("omp_get_thread_num");
  int (*in_parallel_)() = need<int()>("omp_in_parallel");
  int saved_levels_ = 1;
};

}  // namespace detail
REINS_NAMESPACE_END
