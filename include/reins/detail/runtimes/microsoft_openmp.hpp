// vcomp140.dll, which /openmp links. It has one thread count for the whole process, which is why
// set_num_threads is enough on Windows.
#pragma once

#include <chrono>

#include "../core/text.hpp"
#include "openmp.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class microsoft_openmp final : public openmp_runtime {
 public:
  explicit microsoft_openmp(const library& home) : openmp_runtime("Microsoft OpenMP", home) {}

  static constexpr const char* own_marker = "_vcomp_fork";

  void set_threads(int count) override { openmp_runtime::set_this_thread(count); }
  void set_this_thread(int /*count*/) override {}

  int enter_serial(reach extent) override {
    return extent == reach::process ? openmp_runtime::enter_serial(extent) : 1;
  }

  void parallel(void (*body)(void*), void* data, unsigned size) const override {
    if (size > 1) size_next_team_(static_cast<int>(size));
    fork_(size != 1 ? 1 : 0, 1, body, data);
  }

  [[nodiscard]] bool escapes_affinity(int, const environment&) const override { return false; }

  [[nodiscard]] spin_control how_spin_is_set() const override { return spin_control::at_load; }

  /// Microsoft documents no spin time. Version 14 spins for 100 ms, also under "active".
  [[nodiscard]] microseconds spin(const environment& at_load,
                                  const processor_speed&) const override {
    return std::chrono::milliseconds(lower(at_load["OMP_WAIT_POLICY"]) == "passive" ? 0 : 100);
  }

 private:
  /// The parameters are: whether to use a team, the number of the body's arguments, the body, and
  /// those arguments.
  using fork_entry = void(int, int, void (*)(void*), ...);

  fork_entry* fork_ = require_symbol<fork_entry>(own_marker);
  void (*size_next_team_)(int) = require_symbol<void(int)>("_vcomp_set_num_threads");
};

}  // namespace detail
REINS_NAMESPACE_END
