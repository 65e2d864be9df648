// Keeps one setting in force on every loaded runtime, from the first scan to the undoing.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "../../core/context.hpp"
#include "../os/libraries.hpp"
#include "discovery.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class tuner {
 public:
  tuner() = default;
  tuner(const tuner&) = delete;
  tuner& operator=(const tuner&) = delete;
  virtual ~tuner() = default;

  /// Makes a `Tuner` that lives as long as `context`, finds the runtimes and saves their settings.
  /// It must run before the variables are written, or a runtime that starts at its first call would
  /// have only ours to go back to.
  template <class Tuner, class... Arguments>
  static Tuner* start(context& context, const Arguments&... arguments) {
    const auto made = std::make_shared<Tuner>(arguments...);
    context.on_undo([made] { static_cast<tuner&>(*made).restore(); });
    made->discover(load_environments::so_far());
    return made.get();
  }

  /// Applies the setting, and has `limits` refresh and adopt through this.
  void install(context& context) {
    context.on_adopt_thread([this](int sharers) { adopt_thread(sharers); });
    context.on_refresh([this](reins::context& refreshed) {
      // A library that has come since read the variables that we wrote. A guest wrote none.
      load_environments at_load = load_environments::so_far();
      if (!refreshed.plan().guest) at_load.earliest = at_load.latest;
      discover(at_load);
      apply(refreshed);
    });
    apply(context);
  }

 protected:
  using runtime_list = std::vector<found_runtime>;

  /// Those that may be called, in the order in which they are set.
  [[nodiscard]] const runtime_list& runtimes() const { return runtimes_; }
  /// Those that must not be started.
  [[nodiscard]] const runtime_list& dormant() const { return dormant_; }

 private:
  virtual void save(runtime& found) = 0;
  virtual void apply(context& context) = 0;
  virtual void adopt_thread(int sharers) = 0;
  virtual void restore() = 0;

  void discover(const load_environments& at_load) {
    // Asking a runtime can load another, as OpenCV loads its back end.
    while (scanned_ != libraries_ever_loaded()) {
      scanned_ = libraries_ever_loaded();
      dormant_.clear();
      runtime_list found = find_runtimes(at_load);
      bool any_new = false;
      // Backwards, since LibTorch's getter overwrites the counts of the runtimes beneath it.
      // NOLINTNEXTLINE(modernize-loop-convert): C++17 has no reversed range
      for (auto each = found.rbegin(); each != found.rend(); ++each) {
        if (knows(*each)) continue;
        if (each->must_not_start != nullptr) {
          dormant_.push_back(std::move(*each));
          continue;
        }
        save(*each->runtime);
        auto place = runtimes_.begin();
        while (place != runtimes_.end() && place->row < each->row) ++place;
        runtimes_.insert(place, std::move(*each));
        any_new = true;
      }
      if (!any_new) break;  // Another thread may go on loading for ever.
    }
    if (!dormant_.empty()) scanned_ = 0;  // The program may start one of them.
  }

  [[nodiscard]] bool knows(const found_runtime& found) const {
    for (const found_runtime& known : runtimes_) {
      if (found.is(*known.runtime, known.row)) return true;
    }
    return false;
  }

  runtime_list runtimes_;
  runtime_list dormant_;
  std::uint64_t scanned_ = 0;
};

/// The variables will reach it when it starts. A guest has written none.
inline report_line dormant_line(const found_runtime& dormant, const char* setting,
                                std::string asked, const plan& plan) {
  report_line line = dormant.runtime->line(setting, std::move(asked));
  line.actual = std::string(plan.guest ? "nothing" : "the variables") +
                " until it starts: " + dormant.must_not_start;
  line.outcome = plan.guest ? outcome::fell_short : outcome::note;
  if (plan.guest) line.remedy = "call refresh() once the program has used it";
  return line;
}

}  // namespace detail
REINS_NAMESPACE_END
