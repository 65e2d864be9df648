// Which of an arena's CUDA graphs may still run, and which one is being captured.
#pragma once

#include <cstdint>
#include <vector>

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Graphs are numbered from 1, in the order of their capture.
class graph_list {
 public:
  /// The one that is being captured, or 0.
  [[nodiscard]] std::uint32_t open() const { return open_; }

  void begin_capture() {
    alive_.push_back(newest_ + 1);
    open_ = ++newest_;
  }

  void end_capture() noexcept { open_ = 0; }

  void release(std::uint32_t graph) noexcept {
    for (std::uint32_t& each : alive_) {
      if (each != graph) continue;
      each = alive_.back();
      return alive_.pop_back();
    }
  }

  /// Whether one from `first` to `last` may still run.
  [[nodiscard]] bool any_alive(std::uint32_t first, std::uint32_t last) const {
    for (const std::uint32_t each : alive_) {
      if (each >= first && each <= last) return true;
    }
    return false;
  }

 private:
  std::uint32_t open_ = 0;
  std::uint32_t newest_ = 0;
  std::vector<std::uint32_t> alive_;
};

}  // namespace detail
REINS_NAMESPACE_END
