// What a policy is handed while it applies itself.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "plan.hpp"
#include "report.hpp"

REINS_NAMESPACE_BEGIN

class limits;

/// Lives as long as its `limits`. The policy does not, so a callback must own what it uses.
class context {
 public:
  context(const context&) = delete;
  context& operator=(const context&) = delete;

  [[nodiscard]] const reins::plan& plan() const noexcept { return plan_; }

  void report(report_line line) { report_.add(std::move(line)); }

  /// `undo` runs when a later step fails or `limits` ends, the newest first. If it throws, the
  /// exception is dropped and the rest still run.
  void on_undo(std::function<void()> undo) { undo_.push_back(std::move(undo)); }

  /// `refresh` runs in limits::refresh().
  void on_refresh(std::function<void(context&)> refresh) { refresh_.push_back(std::move(refresh)); }

  /// `adopt` runs on each thread that calls limits::adopt_thread(), and gets its argument.
  void on_adopt_thread(std::function<void(int sharers)> adopt) {
    adopt_.push_back(std::move(adopt));
  }

 private:
  friend class limits;

  context() = default;

  ~context() {
    for (; !undo_.empty(); undo_.pop_back()) {
      try {
        undo_.back()();
      } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell
      }
    }
  }

  reins::plan plan_;
  reins::report report_;
  std::vector<std::function<void()>> undo_;
  std::vector<std::function<void(context&)>> refresh_;
  std::vector<std::function<void(int)>> adopt_;
};

REINS_NAMESPACE_END
