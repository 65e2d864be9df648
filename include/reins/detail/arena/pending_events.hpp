// CUDA events that must complete before a freed block is reused, because a stream other than the
// block's own has used it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "backend.hpp"
#include "cleanup.hpp"
#include "free_list_table.hpp"
#include "heap.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// When the last event of a freed block is removed, the block returns to its free list.
class pending_events {
 public:
  pending_events(heap& blocks, free_list_table& lists, const gpu_sync* sync)
      : heap_(blocks), lists_(lists), sync_(sync) {}

  pending_events(const pending_events&) = delete;
  pending_events& operator=(const pending_events&) = delete;

  /// Waits for each event, because with pinned memory its stream may be on another GPU.
  ~pending_events() {
    for (const entry& each : entries_) {
      try_twice([&] { sync_->synchronize(each.event); });
      sync_->destroy(each.event);
    }
  }

  [[nodiscard]] std::size_t bookkeeping_bytes() const {
    return entries_.capacity() * sizeof(entry);
  }

  /// Whether a freed block is waiting for an event. With `list`, only that list's blocks count.
  [[nodiscard]] bool has_freed_block(const stream_free_list* list = nullptr) const {
    return std::any_of(entries_.begin(), entries_.end(), [&](const entry& each) {
      return is_freed(each) && (list == nullptr || heap_[each.block].list == list->id);
    });
  }

  /// Keeps a live block from being reused until the work queued on `stream` so far is complete.
  void add(block_id id, CUstream_st* stream) {
    constexpr auto most = (std::numeric_limits<decltype(block::pending_events)>::max)();
    if (heap_[id].pending_events == most) synchronize();
    if (entries_.size() >= next_poll_) poll();
    entries_.push_back({nullptr, id});
    try {
      sync_->record(entries_.back().event, stream);
    } catch (...) {
      sync_->destroy(entries_.back().event);
      entries_.pop_back();
      throw;
    }
    ++heap_[id].pending_events;
  }

  /// Removes the events that have completed.
  void poll() {
    remove_where([&](const entry& each) { return sync_->is_complete(each.event); });
    next_poll_ = 2 * entries_.size() + 2;
  }

  /// Blocks until every event has completed, and removes them.
  void synchronize() {
    remove_where([&](const entry& each) {
      sync_->synchronize(each.event);
      return true;
    });
  }

  /// Makes `stream` wait for the events of all freed blocks, and moves those blocks to its `list`.
  void hand_over(CUstream_st* stream, stream_free_list& list) {
    for (const entry& each : entries_) {
      if (is_freed(each)) sync_->stream_wait(stream, each.event);
    }
    remove_where([&](const entry& each) {
      if (is_freed(each)) lists_.reassign(each.block, list);
      return is_freed(each);
    });
  }

 private:
  struct entry {
    CUevent_st* event;
    block_id block;
  };

  [[nodiscard]] bool is_freed(const entry& each) const {
    return heap_[each.block].state == block_state::pending;
  }

  /// The other entries keep their order, even if `is_done` throws.
  template <class Predicate>
  void remove_where(Predicate is_done) {
    const scope_exit compact([this] {
      const auto is_removed = [](const entry& each) { return each.event == nullptr; };
      entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_removed), entries_.end());
    });
    for (entry& each : entries_) {
      if (!is_done(each)) continue;
      sync_->destroy(std::exchange(each.event, nullptr));
      if (--heap_[each.block].pending_events == 0 && is_freed(each)) {
        lists_.release(each.block, lists_.list_of(each.block));
      }
    }
  }

  heap& heap_;
  free_list_table& lists_;
  const gpu_sync* sync_;
  std::vector<entry> entries_;
  std::size_t next_poll_ = 2;  ///< add() polls at this many entries, so its cost is amortised.
};

}  // namespace detail
REINS_NAMESPACE_END
