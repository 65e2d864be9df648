// The events that blocks must outlast, because streams other than their own have used them.
#pragma once

#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "backend.hpp"
#include "heap.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A member that takes `release` calls it with each waiting block whose last hold has ended.
class hold_list {
 public:
  hold_list(heap& blocks, const gpu_order* order) : heap_(blocks), order_(order) {}

  hold_list(const hold_list&) = delete;
  hold_list& operator=(const hold_list&) = delete;

  /// Waits for each, since its stream may be of another GPU.
  ~hold_list() {
    for (const hold& each : holds_) {
      try_twice([&] { order_->finish(each.event); });
      order_->destroy(each.event);
    }
  }

  [[nodiscard]] std::size_t footprint() const { return holds_.capacity() * sizeof(hold); }

  /// Whether a freed block for which `accept` returns true is held.
  template <class Accept>
  [[nodiscard]] bool has_waiting(Accept accept) const {
    for (const hold& each : holds_) {
      if (is_waiting(each) && accept(heap_[each.block])) return true;
    }
    return false;
  }

  /// `id` is live, and must outlast the work that `stream` has now.
  template <class Release>
  void add(block_id id, CUstream_st* stream, Release release) {
    if (heap_[id].holds == (std::numeric_limits<decltype(block::holds)>::max)()) finish(release);
    if (holds_.size() >= next_collection_) collect(release);
    holds_.push_back({nullptr, id});
    try {
      order_->mark(holds_.back().event, stream);
    } catch (...) {
      order_->destroy(holds_.back().event);
      holds_.pop_back();
      throw;
    }
    ++heap_[id].holds;
  }

  /// Ends those whose events have passed.
  template <class Release>
  void collect(Release release) {
    drop([&](const hold& each) { return order_->is_done(each.event); }, release);
    next_collection_ = 2 * holds_.size() + 2;
  }

  /// Waits for them all.
  template <class Release>
  void finish(Release release) {
    const auto wait = [&](const hold& each) {
      order_->finish(each.event);
      return true;
    };
    drop(wait, release);
  }

  /// Ends the holds of freed blocks, once `stream` is ordered after them all.
  template <class Release>
  void hand_to(CUstream_st* stream, Release release) {
    for (const hold& each : holds_) {
      if (is_waiting(each)) order_->order_after(stream, each.event);
    }
    drop([&](const hold& each) { return is_waiting(each); }, release);
  }

 private:
  struct hold {
    CUevent_st* event;
    block_id block;
  };

  [[nodiscard]] bool is_waiting(const hold& each) const {
    return heap_[each.block].state == block_state::waiting;
  }

  /// Keeps the order of the rest, also if `passed` throws.
  template <class Passed, class Release>
  void drop(Passed passed, Release release) {
    struct compactor {
      std::vector<hold>& holds;
      ~compactor() {
        std::size_t kept = 0;
        for (const hold& each : holds) {
          if (each.event != nullptr) holds[kept++] = each;
        }
        holds.resize(kept);
      }
    } const compact_at_exit{holds_};

    for (hold& each : holds_) {
      if (!passed(each)) continue;
      order_->destroy(std::exchange(each.event, nullptr));
      if (--heap_[each.block].holds == 0 && is_waiting(each)) release(each.block);
    }
  }

  heap& heap_;
  const gpu_order* order_;
  std::vector<hold> holds_;
  std::size_t next_collection_ = 2;
};

}  // namespace detail
REINS_NAMESPACE_END
