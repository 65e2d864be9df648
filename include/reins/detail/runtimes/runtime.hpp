// What the budget and the wait policies need from a threading runtime.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <utility>

#include "../../core/context.hpp"
#include "../../core/wait.hpp"
#include "../os/environment.hpp"
#include "../os/libraries.hpp"
#include "../os/platform.hpp"
#include "../os/processor.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

using std::chrono::microseconds;

/// From an estimate, which may be out of range.
inline microseconds spin_of(double count) {
  constexpr double an_hour = 3.6e9;
  return count >= an_hour ? endless_spin : microseconds(static_cast<microseconds::rep>(count));
}

/// A C++ function's symbol, from GCC or Clang and from Microsoft's compiler for 64 bits.
struct mangled_name {
  const char* itanium;
  const char* microsoft;
};

/// The first of a remedy's choices and then `separator`, or nothing where a relaunch is no way out.
inline std::string offer_relaunch(const plan& plan, const char* separator) {
  if (plan.guest || plan.relaunch || !can_execute_again) return {};
  return std::string("add reins::relaunch{argv}") + separator;
}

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
    line.outcome = outcome::held;
    line.library = home_.path();
    return line;
  }

  /// False where the library lacks an entry point, and so is not this runtime after all.
  [[nodiscard]] bool complete() const { return complete_; }

  /// False for a runtime that starts at its first call and has had none.
  [[nodiscard]] virtual bool started() const { return true; }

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
  /// The count that other threads start with, where it was fixed at load; otherwise 0.
  [[nodiscard]] virtual int threads_elsewhere(const environment& /*at_load*/) const { return 0; }
  /// Sets and reports the pools whose size can be set only once.
  virtual void set_threads_once(int /*count*/, context& /*context*/) {}
  /// Keeps the runtime usable in a forked child, for as long as this object lives.
  virtual void guard_forks(context& /*context*/) {}

  // On a thread that works for a pool.

  /// Has it do now what it would do to the counts at this thread's first call.
  virtual void meet_this_thread() {}
  /// Makes this thread's calls serial. Where there is one count for the process, it is lowered only
  /// if `extent` is reach::process. Returns a value for leave_serial, or 1 if nothing was changed.
  virtual int enter_serial(reach /*extent*/) { return 1; }
  virtual void leave_serial(int saved) { set_threads(saved); }

  /// Reads the count back, and remembers it as ours.
  int confirm_threads() { return confirmed_threads_ = threads(); }
  /// Whether somebody else has set a count since. An adopted thread's share may be lower than ours.
  [[nodiscard]] bool threads_overridden(bool shared) const {
    if (confirmed_threads_ == 0) return false;
    return shared ? threads() > confirmed_threads_ : threads() != confirmed_threads_;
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
  /// Null if the library lacks it.
  template <class Signature>
  [[nodiscard]] Signature* look_for(const char* name) const {
    return home_.find<Signature>(name);
  }

  /// The same, for an entry point without which this is not complete().
  template <class Signature>
  Signature* need(const char* name) {
    auto* const entry = look_for<Signature>(name);
    complete_ = complete_ && entry != nullptr;
    return entry;
  }

  template <class Signature>
  Signature* need(const mangled_name& name) {
    return need<Signature>(home_.defines(name.microsoft) ? name.microsoft : name.itanium);
  }

  /// enter_serial, where the count is simply set.
  int lower_to_one() {
    const int count = threads();
    if (count > 1) set_threads(1);
    return count > 1 ? count : 1;
  }

  [[nodiscard]] int saved_threads() const { return saved_threads_; }

 private:
  std::string name_;
  library home_;
  bool complete_ = true;
  int saved_threads_ = 1;
  int confirmed_threads_ = 0;
};

/// std::make_unique would instantiate a unique_ptr for each kind, in every file that includes
/// reins.
template <class Runtime, class... Arguments>
std::unique_ptr<runtime> make_runtime(const Arguments&... arguments) {
  return std::unique_ptr<runtime>(static_cast<runtime*>(new Runtime(arguments...)));
}

}  // namespace detail
REINS_NAMESPACE_END
