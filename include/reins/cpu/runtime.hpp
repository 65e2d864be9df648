// What the budget and the wait policies need from a threading runtime.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include "../core/report.hpp"
#include "../core/wait.hpp"
#include "../os/environment.hpp"
#include "../os/libraries.hpp"
#include "../os/processor.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

using std::chrono::microseconds;

/// From an estimate, which may be out of range.
inline microseconds spin_of(double count) {
  constexpr double an_hour = 3.6e9;
  return count >= an_hour ? endless_spin : microseconds(static_cast<microseconds::rep>(count));
}

class openmp_runtime;

/// One loaded copy of a runtime. The object also remembers what to restore.
class runtime {
 public:
  runtime(std::string name, library home) : name_(std::move(name)), home_(std::move(home)) {}
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  virtual ~runtime() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const library& home() const { return home_; }

  [[nodiscard]] report_line line(const char* setting, std::string asked) const {
    report_line line{name_, setting, std::move(asked)};
    line.library = home_.path();
    return line;
  }

  [[nodiscard]] virtual const openmp_runtime* as_openmp() const { return nullptr; }

  // The thread count.

  /// As the calling thread sees it.
  [[nodiscard]] virtual int threads() const = 0;
  /// Reaches as far as the runtime allows, which thread_reach() tells.
  virtual void set_threads(int count) = 0;
  [[nodiscard]] virtual reach thread_reach() const { return reach::process; }
  /// Does nothing where the count is one for the whole process.
  virtual void set_this_thread(int /*count*/) {}
  virtual void save_threads() { saved_threads_ = threads(); }
  virtual void restore_threads() { set_threads(saved_threads_); }
  /// The count that other threads start with, if it was fixed at load and no call changes it.
  [[nodiscard]] virtual std::optional<int> threads_elsewhere(const environment& /*at_load*/) const {
    return std::nullopt;
  }
  /// Pools whose size can be set only once. With `allowed` false, it only reports.
  virtual std::optional<report_line> set_threads_once(int /*count*/, bool /*allowed*/) {
    return std::nullopt;
  }

  // How long an idle worker spins.

  enum class spin_control {
    borrowed,  ///< It keeps no workers, or uses another runtime's.
    fixed,
    at_load,
    by_call,
  };
  [[nodiscard]] virtual spin_control spin_set() const { return spin_control::borrowed; }
  [[nodiscard]] virtual microseconds spin(const environment& /*at_load*/,
                                          const processor_speed& /*speed*/) const {
    return {};
  }
  virtual void set_spin(microseconds /*spin*/) {}
  virtual void set_this_thread_spin() {}
  virtual void save_spin() {}
  /// Unless somebody has changed it since.
  virtual void restore_spin() {}

 protected:
  [[nodiscard]] int saved_threads() const { return saved_threads_; }

 private:
  std::string name_;
  library home_;
  int saved_threads_ = 1;
};

}  // namespace detail
REINS_NAMESPACE_END
