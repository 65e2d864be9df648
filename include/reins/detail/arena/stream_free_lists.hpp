// Keeps a free list for each stream, and moves blocks between streams with the waits that this
// needs.
//
// A stream reuses its own free blocks with no driver call. A stream's handle is used only during
// the call that names it, because the stream may be destroyed at any time afterwards.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "../../core/error.hpp"
#include "backend.hpp"
#include "cleanup.hpp"
#include "free_list_table.hpp"
#include "graph_pools.hpp"
#include "heap.hpp"
#include "pending_events.hpp"
#include "stream_free_list.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// If a function throws, no block has been given to a stream that may not use it yet. Where a
/// function takes both `own` and `stream`, `own` is that stream's list.
class stream_free_lists {
 public:
  /// `sync` is null if no GPU work uses the memory. With `on_host`, the host uses each new block.
  stream_free_lists(heap& blocks, const gpu_sync* sync, bool on_host)
      : heap_(blocks), sync_(sync), lists_(blocks, on_host ? host_key : default_stream_key) {}

  /// Waits for all GPU work, because the memory is released next.
  ~stream_free_lists() {
    if (sync_ == nullptr) return;
    try_twice([&] { sync_->synchronize_all(); });
    for (const auto& list : lists_) sync_->destroy(list->event);
  }

  /// The list that was selected last. The warm path looks only there.
  [[nodiscard]] stream_free_list& current() const { return *current_; }
  [[nodiscard]] bool on_host() const { return lists_.main_list().key == host_key; }
  [[nodiscard]] bool capturing() const { return graphs_.capturing() != 0; }

  [[nodiscard]] std::size_t bookkeeping_bytes() const {
    return lists_.size() * sizeof(stream_free_list) + events_.bookkeeping_bytes();
  }

  /// Finds or makes the list of `stream`, whose key is `key`, and makes it the current one.
  stream_free_list& select(stream_key key, CUstream_st* stream) {
    for (const auto& list : lists_) {
      if (list->key == key && list->first_graph == graphs_.capturing()) {
        return *(current_ = list.get());
      }
    }
    if (!capturing()) {
      refuse_unannounced_capture(stream);
      sync_->check_context(stream);
    }
    return *(current_ = &new_list(key));
  }

  /// Detaches a stream from its list, because CUDA may give its handle to a new stream.
  void retire(CUstream_st* stream) {
    const stream_key key = key_of(stream);
    for (const auto& list : lists_) {
      if (list->key == key && key != default_stream_key) list->key = unknown_key;
    }
  }

  // Freeing. `stream` has a value if the caller named one.

  /// The warm path: frees a block that needs no event and no graph's pool. False for any other.
  [[nodiscard]] bool try_free(block_id id, const block& record,
                              std::optional<CUstream_st*> stream) {
    stream_free_list& list = lists_[record.list];
    if ((record.pending_events | list.frees_to_record | graphs_.capturing()) != 0) return false;
    if (stream && key_of(*stream) != list.key) return false;
    lists_.release(id, list);
    return true;
  }

  void free_block(block_id id, std::optional<CUstream_st*> stream) noexcept {
    const stream_free_list& origin = lists_.list_of(id);
    const bool on_own_stream = !stream || key_of(*stream) == origin.key;
    try {
      if (capturing()) {
        // A graph may reuse its own block only on the same stream, which orders the two uses.
        const bool reusable =
            origin.first_graph == graphs_.capturing() && !on_host() && on_own_stream;
        if (!reusable) graphs_.reserve(id);
      } else if (!on_own_stream) {
        // The arena will never learn when that graph is destroyed, so it never reuses the block.
        if (is_unannounced_capture(*stream)) return;
        add_event(id, *stream);
      }
    } catch (...) {
      if (origin.first_graph == 0) lists_.reassign(id, lists_.untracked_list());
    }

    stream_free_list& list = lists_.list_of(id);
    if (heap_[id].pending_events != 0) {
      heap_[id].state = block_state::pending;
      ++list.frees;
      return;
    }
    lists_.release(id, list);
    if (list.frees_to_record == 0) return;
    --list.frees_to_record;
    if (stream && key_of(*stream) == list.key) list.record_at_free(*sync_, *stream);
  }

  /// Notes that the work queued on `stream` so far may use a live block.
  void record_use(block_id id, CUstream_st* stream) {
    if (capturing()) return graphs_.reserve(id);
    refuse_unannounced_capture(stream);
    add_event(id, stream);
  }

  // Taking blocks from other streams.

  /// Frees the blocks whose events have completed. The host borrows only from synchronized lists,
  /// so it also polls those of released graphs, which would otherwise go unused until the limit.
  void poll() {
    events_.poll();
    if (!on_host()) return;
    for (const auto& list : lists_) {
      if (list->can_lend()) poll(*list);
    }
  }

  /// The first list other than `own` that `accept` takes, or null. Synchronized lists come first,
  /// and the host considers no others.
  template <class Accept>
  [[nodiscard]] stream_free_list* find_lender(const stream_free_list& own, Accept accept) const {
    for (const bool synchronized : {true, false}) {
      for (const auto& list : lists_) {
        if (!can_lend_to(*list, own) || list->is_synchronized() != synchronized) continue;
        if ((synchronized || !on_host()) && accept(*list)) return list.get();
      }
    }
    return nullptr;
  }

  /// Lets later work on `stream` use the free blocks of `lender`.
  void wait_for(CUstream_st* stream, stream_free_list& lender) {
    if (!poll(lender)) sync_->stream_wait(stream, lender.event);
  }

  /// Moves all free blocks of `other` to `own`.
  void merge(stream_free_list& own, CUstream_st* stream, stream_free_list& other) {
    wait_for(stream, other);
    if (!other.is_synchronized()) ++own.frees;
    heap_.move_all(other, own);
  }

  /// Moves every free or pending block to `own`, except those of graphs. In a pinned arena this
  /// blocks the host. False if there were none.
  bool merge_all(stream_free_list& own, CUstream_st* stream) {
    const auto is_lender = [&](const auto& list) { return can_lend_to(*list, own); };
    if (!events_.has_freed_block() && std::none_of(lists_.begin(), lists_.end(), is_lender)) {
      return false;
    }
    if (on_host()) {
      synchronize_into(own);
      return true;
    }
    for (const auto& list : lists_) {
      if (list.get() != &own && events_.has_freed_block(list.get())) wait_for(stream, *list);
    }
    events_.hand_over(stream, own);
    for (const auto& list : lists_) {
      if (is_lender(list)) merge(own, stream, *list);
    }
    return true;
  }

  /// Blocks until no GPU work uses the free blocks of `own`, so that they can be unmapped.
  void synchronize(stream_free_list& own, CUstream_st* stream) {
    if (own.is_synchronized()) return;
    sync_->synchronize(stream);
    own.completed_frees = own.frees;
  }

  /// Blocks until no GPU work uses any freed block, and returns one list with all of them, except
  /// those of graphs.
  stream_free_list& synchronize_and_merge() {
    stream_free_list& all =
        current_->first_graph == 0 && !on_host() ? *current_ : lists_.main_list();
    synchronize_into(all);
    return all;
  }

  // CUDA graphs.

  graph_id begin_capture() {
    if (capturing()) throw invalid_request("an arena captures one graph at a time");
    stream_free_list& reserved = new_list(unknown_key);
    if (current_ == &reserved) current_ = &lists_.main_list();
    const graph_id graph = graphs_.begin_capture(synchronize_and_merge(), reserved);
    current_ = &reserved;  // No key matches it, so the next allocation selects a list of the graph.
    return graph;
  }

  void end_capture() noexcept {
    current_ = graphs_.lender();
    graphs_.end_capture();
  }

  [[nodiscard]] stream_free_list& capture_lender() const { return *graphs_.lender(); }
  void release_graph(graph_id graph) noexcept { graphs_.release(graph); }

  /// Throws invalid_request if `stream` is being captured outside arena::capture(). A wait would
  /// then become part of the graph, or invalidate the capture.
  void refuse_unannounced_capture(CUstream_st* stream) const {
    if (!is_unannounced_capture(stream)) return;
    throw invalid_request(
        "the stream is being captured, and the arena was not told: capture the graph inside "
        "arena.capture(...), or allocate beforehand");
  }

 private:
  static bool can_lend_to(const stream_free_list& list, const stream_free_list& own) {
    return &list != &own && list.can_lend();
  }

  [[nodiscard]] bool is_unannounced_capture(CUstream_st* stream) const {
    return stream != nullptr && !capturing() && sync_->is_capturing(stream);
  }

  /// A graph's blocks need no event, because they are reused only after a wait for all GPU work.
  void add_event(block_id id, CUstream_st* stream) {
    if (lists_.list_of(id).first_graph == 0) events_.add(id, stream);
  }

  /// A program may make a stream for each request. So once there are many lists, those of streams
  /// that hold no blocks are recycled.
  stream_free_list& new_list(stream_key key) {
    constexpr std::size_t many = 128;
    stream_free_list* unused = lists_.find_unused(lists_.size() >= many, graphs_.lender());
    if (unused == nullptr && lists_.size() % many == 0 && !capturing() && !on_host()) {
      merge_all(lists_.main_list(), nullptr);
      unused = lists_.find_unused(true, nullptr);
    }
    stream_free_list& list = unused != nullptr ? *unused : lists_.add(key);
    list.key = key;
    list.first_graph = list.last_graph = graphs_.capturing();
    list.frees_to_record = list.record_window = 0;
    list.completed_frees = list.frees;
    return list;
  }

  /// Whether `list` is synchronized by now. If not, its event covers all of its frees.
  bool poll(stream_free_list& list) {
    if (list.is_synchronized()) return true;
    if (list.recorded_frees != list.frees && !list.record_late(*sync_)) {
      synchronize_all();
      return true;
    }
    list.frees_to_record = list.record_window;
    if (sync_->is_complete(list.event)) list.completed_frees = list.frees;
    return list.is_synchronized();
  }

  void synchronize_all() {
    events_.synchronize();
    sync_->synchronize_all();
    for (const auto& list : lists_) list->completed_frees = list->frees;
  }

  void synchronize_into(stream_free_list& all) {
    events_.synchronize();
    for (const auto& list : lists_) {
      if (list->first_graph == 0 && !list->is_synchronized()) synchronize_all();
    }
    for (const auto& list : lists_) {
      if (list.get() != &all && list->first_graph == 0) heap_.move_all(*list, all);
    }
  }

  heap& heap_;
  const gpu_sync* sync_;
  free_list_table lists_;
  stream_free_list* current_ = &lists_.main_list();
  graph_pools graphs_{lists_};
  pending_events events_{heap_, lists_, sync_};
};

}  // namespace detail
REINS_NAMESPACE_END
