// What a policy is handed while it applies itself.
#pragma once

#include <functional>
#include <list>
#include <utility>

#include "../detail/core/copyable.hpp"
#include "plan.hpp"
#include "report.hpp"

REINS_NAMESPACE_BEGIN

class limits;

/// Lives as long as its `limits`. The policy does not, so a callback must own what it uses, or use
/// a value that is published in the plan. Callbacks may be move-only.
class context {
 public:
  context(const context&) = delete;
  context& operator=(const context&) = delete;

  [[nodiscard]] const reins::plan& plan() const noexcept { return plan_; }

  void report(report_line line) { report_.add(std::move(line)); }

  /// `undo()` runs when a later step fails or `limits` ends, the newest first. If it throws, the
  /// exception is dropped and the rest still run.
  template <class Undo>
  void on_undo(Undo undo) {
    undo_.emplace_back(detail::copyable(std::move(undo)));
  }

  /// `refresh(context&)` runs in limits::refresh(), the oldest first.
  template <class Refresh>
  void on_refresh(Refresh refresh) {
    refresh_.emplace_back(detail::copyable(std::move(refresh)));
  }

  /// `needs_refresh()` runs in limits::rebalance(), which refreshes if it returns true. Training
  /// loops call that at every step, so it must be quick.
  template <class NeedsRefresh>
  void on_rebalance(NeedsRefresh needs_refresh) {
    rebalance_.emplace_back(detail::copyable(std::move(needs_refresh)));
  }

  /// `adopt(int sharers)` runs on each thread that calls limits::adopt_thread().
  template <class Adopt>
  void on_adopt_thread(Adopt adopt) {
    adopt_.emplace_back(detail::copyable(std::move(adopt)));
  }

 private:
  friend class limits;

  context() = default;

  ~context() {
    // Cleared first, so that what callbacks share is released right after its undo.
    refresh_.clear();
    rebalance_.clear();
    adopt_.clear();
    while (!undo_.empty()) {
      const std::function<void()> undo = std::move(undo_.back());
      undo_.pop_back();
      try {
        undo();
      } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell
      }
    }
  }

  reins::plan plan_;
  reins::report report_;
  // Lists, because a callback may add another while it runs.
  std::list<std::function<void()>> undo_;
  std::list<std::function<void(context&)>> refresh_;
  std::list<std::function<bool()>> rebalance_;
  std::list<std::function<void(int)>> adopt_;
};

REINS_NAMESPACE_END
