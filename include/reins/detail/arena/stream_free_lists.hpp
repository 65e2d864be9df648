// Keeps free blocks apart by the stream whose work may still touch them, and hands them from one
// stream to another in order.
//
// A stream takes its own free blocks with no driver call. A stream's handle is used only during the
// call that names it, since the stream may be destroyed at any time after.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "../../core/error.hpp"
#include "backend.hpp"
#include "graph_pools.hpp"
#include "heap.hpp"
#include "pending_events.hpp"
#include "stream_free_list.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// If a member throws, no block has reached a stream that may not use it.
class lane_set {
 public:
  lane_set(heap& blocks, const gpu_order* order, first_user user)
      : heap_(blocks), order_(order), holds_(blocks, order) {
    current_ = &add(user == first_user::host ? host_key : default_stream_key);
    add(unknown_key);
  }

  lane_set(const lane_set&) = delete;
  lane_set& operator=(const lane_set&) = delete;

  /// Waits for all work, since the memory is given back next.
  ~lane_set() {
    if (order_ == nullptr) return;
    try_twice([&] { order_->finish_all(); });
    for (const auto& each : lanes_) order_->destroy(each->event);
  }

  [[nodiscard]] lane& operator[](lane_id id) const { return *lanes_[id]; }
  [[nodiscard]] lane& current() const { return *current_; }
  [[nodiscard]] bool capturing() const { return graphs_.open() != 0; }
  [[nodiscard]] bool serves_host() const { return lanes_[0]->key == host_key; }

  [[nodiscard]] std::size_t footprint() const {
    return lanes_.size() * sizeof(lane) + holds_.footprint();
  }

  /// Makes the lane of `stream` the current one.
  lane& select(stream_key key, CUstream_st* stream) {
    for (const auto& each : lanes_) {
      if (each->key == key && each->graph == graphs_.open()) return *(current_ = each.get());
    }
    if (!capturing()) {
      refuse_capture(stream);
      order_->check_is_ours(stream);
    }
    return *(current_ = &claim(key));
  }

  /// A wait would become part of the graph, or spoil it.
  void refuse_capture(CUstream_st* stream) const {
    if (!is_captured_unannounced(stream)) return;
    throw invalid_request(
        "the stream is being captured, and the arena was not told: capture the graph inside "
        "arena.capture(...), or allocate beforehand");
  }

  /// The first lane other than `own` for which `accept` returns true. Those that need no wait come
  /// first, and the host never waits for one.
  template <class Accept>
  [[nodiscard]] lane* find_lender(const lane& own, Accept accept) const {
    for (const bool settled : {true, false}) {
      for (const auto& each : lanes_) {
        if (each.get() == &own || !each->has_spare() || each->is_settled() != settled) continue;
        if ((settled || !serves_host()) && accept(*each)) return each.get();
      }
    }
    return nullptr;
  }

  /// From now on, work on `stream` may touch the free blocks of `lender`.
  void order_after(CUstream_st* stream, lane& lender) {
    if (!settle(lender)) order_->order_after(stream, lender.event);
  }

  void absorb(lane& own, CUstream_st* stream, lane& other) {
    order_after(stream, other);
    if (!other.is_settled()) ++own.frees;
    heap_.move_all(other, own);
  }

  /// Gives `own` every block that is free, or that only waits for an event. The host waits for
  /// them if it is their user. False if there were none.
  bool absorb_all(lane& own, CUstream_st* stream) {
    bool found = holds_.has_waiting([](const block&) { return true; });
    for (const auto& each : lanes_) found = found || (each.get() != &own && each->has_spare());
    if (!found) return false;
    if (serves_host()) {
      gather(own);
      return true;
    }
    for (const auto& each : lanes_) {
      const auto is_its = [&](const block& held) { return held.lane == each->id; };
      if (each.get() != &own && holds_.has_waiting(is_its)) order_after(stream, *each);
    }
    holds_.hand_to(stream, [&](block_id id) {
      reassign(id, own);
      give_back(id, own);
    });
    for (const auto& each : lanes_) {
      if (each.get() != &own && each->has_spare()) absorb(own, stream, *each);
    }
    return true;
  }

  /// Frees the blocks whose events have passed. The host takes only settled blocks, so it also asks
  /// after the lanes of ended graphs, which would otherwise lie idle until the limit.
  void collect() {
    holds_.collect(to_own_lane{*this});
    if (!serves_host()) return;
    for (const auto& each : lanes_) {
      if (each->has_spare()) settle(*each);
    }
  }

  /// Returns once no work can touch the free blocks of `own`, so that they can be unmapped.
  void finish(lane& own, CUstream_st* stream) {
    if (own.is_settled()) return;
    order_->finish(stream);
    own.finished = own.frees;
  }

  /// Waits for whatever may touch a free block, and puts them all in one lane.
  lane& gather() { return gather(current_->graph == 0 && !serves_host() ? *current_ : *lanes_[0]); }

  /// `id` is live, and the work that `stream` has now may touch it.
  void hold_for(block_id id, CUstream_st* stream) {
    if (capturing()) return keep_for_graph(id);
    refuse_capture(stream);
    add_hold(id, stream);
  }

  /// Whether a block of `home` that is freed on `key` needs only give_back().
  [[nodiscard]] bool is_plain_free(block_id id, const lane& home, stream_key key) const {
    return (heap_[id].holds | home.watch | graphs_.open()) == 0 && key == home.key;
  }

  void give_back(block_id id, lane& home) {
    --home.in_use;
    ++home.frees;
    heap_.release(home, id);
  }

  /// `named` says whether the caller gave `stream`.
  void any_free(block_id id, bool named, CUstream_st* stream) noexcept {
    const lane& first = *lanes_[heap_[id].lane];
    const bool on_own_stream = !named || key_of(stream) == first.key;
    try {
      if (capturing()) {
        // Only a stream's order lets a graph use one block twice.
        if (first.graph != graphs_.open() || serves_host() || !on_own_stream) keep_for_graph(id);
      } else if (!on_own_stream) {
        // Nothing tells when that graph ends, so the block is never used again.
        if (is_captured_unannounced(stream)) return;
        add_hold(id, stream);
      }
    } catch (...) {
      // Whoever takes it from there waits for all work, as at a graph's end.
      if (first.graph == 0) reassign(id, *lanes_[1]);
    }

    lane& home = *lanes_[heap_[id].lane];
    if (heap_[id].holds != 0) {
      heap_[id].state = block_state::waiting;
      ++home.frees;
      return;
    }
    give_back(id, home);
    if (home.watch == 0) return;
    --home.watch;
    if (named && key_of(stream) == home.key) try_to_mark(home, stream);
  }

  /// The handle of `stream` may come to name another stream.
  void retire(CUstream_st* stream) {
    const stream_key key = key_of(stream);
    for (const auto& each : lanes_) {
      if (each->key == key && key != default_stream_key) each->key = unknown_key;
    }
  }

  /// Until end_capture(), each stream has a lane of the graph's, and the other lanes only lend.
  std::uint32_t begin_capture() {
    if (capturing()) throw invalid_request("an arena captures one graph at a time");
    lane& kept = claim(unknown_key);
    if (current_ == &kept) current_ = lanes_[0].get();
    lane& home = gather();
    graphs_.begin_capture();
    home_ = &home;
    current_ = kept_ = &kept;
    return kept.graph = kept.last_graph = graphs_.open();
  }

  /// During a capture, the lane with every free block that is not a graph's.
  [[nodiscard]] lane& capture_lender() const { return *home_; }

  void end_capture() noexcept {
    for (const auto& each : lanes_) {
      if (each->graph == graphs_.open()) each->key = unknown_key;
    }
    graphs_.end_capture();
    current_ = home_;
    home_ = kept_ = nullptr;
  }

  void release_graph(std::uint32_t graph) noexcept {
    graphs_.release(graph);
    for (const auto& each : lanes_) {
      if (each->graph == 0 || graphs_.any_alive(each->graph, each->last_graph)) continue;
      // The lenders of an open capture must stay settled, so that graph inherits the blocks.
      each->graph = each->last_graph = graphs_.open();
      ++each->frees;
    }
  }

 private:
  struct to_own_lane {
    lane_set& owner;
    void operator()(block_id id) const { owner.give_back(id, owner[owner.heap_[id].lane]); }
  };

  [[nodiscard]] bool is_captured_unannounced(CUstream_st* stream) const {
    return stream != nullptr && !capturing() && order_->is_capturing(stream);
  }

  /// A graph's blocks need none, since its end waits for all work.
  void add_hold(block_id id, CUstream_st* stream) {
    if (lanes_[heap_[id].lane]->graph == 0) holds_.add(id, stream, to_own_lane{*this});
  }

  /// Nothing else gets `id` while the open graph lives, nor while an earlier one that has it does.
  void keep_for_graph(block_id id) {
    lane& home = *lanes_[heap_[id].lane];
    if (home.graph == 0 || home.graph == graphs_.open()) return reassign(id, *kept_);
    home.last_graph = graphs_.open();
  }

  lane& add(stream_key key) {
    if (lanes_.size() > (std::numeric_limits<lane_id>::max)()) {
      throw invalid_request("an arena serves at most 65535 streams and graphs that hold blocks");
    }
    lanes_.push_back(std::make_unique<lane>());
    lanes_.back()->id = static_cast<lane_id>(lanes_.size() - 1);
    lanes_.back()->key = key;
    return *lanes_.back();
  }

  /// A new or unused lane. A program may make a stream for each request, so past some number the
  /// lanes of streams that hold nothing are taken away.
  lane& claim(stream_key key) {
    constexpr std::size_t many = 128;
    lane* found = find_unused(lanes_.size() >= many);
    if (found == nullptr && lanes_.size() % many == 0 && !capturing() && !serves_host()) {
      absorb_all(*lanes_[0], nullptr);
      found = find_unused(true);
    }
    lane& claimed = found != nullptr ? *found : add(key);
    claimed.key = key;
    claimed.graph = claimed.last_graph = graphs_.open();
    claimed.watch = claimed.watch_length = 0;
    claimed.finished = claimed.frees;
    return claimed;
  }

  [[nodiscard]] lane* find_unused(bool of_any_stream) const {
    for (std::size_t i = 2; i < lanes_.size(); ++i) {
      lane& each = *lanes_[i];
      const bool empty = each.graph == 0 && each.in_use == 0 && each.free.empty();
      if (empty && &each != home_ && (of_any_stream || each.key == unknown_key)) return &each;
    }
    return nullptr;
  }

  void reassign(block_id id, lane& to) {
    --lanes_[heap_[id].lane]->in_use;
    heap_[id].lane = to.id;
    ++to.in_use;
  }

  /// Whether no work can touch the free blocks of `lender`. If some can, its event follows that.
  bool settle(lane& lender) {
    if (lender.is_settled()) return true;
    if (lender.marked != lender.frees && !mark(lender)) {
      finish_all();
      return true;
    }
    lender.watch = lender.watch_length;
    if (order_->is_done(lender.event)) lender.finished = lender.frees;
    return lender.is_settled();
  }

  /// Without a stream's handle, only all work can be waited for. If that is needed again, the lane
  /// records its frees for a while, and for longer each time that was not long enough.
  [[nodiscard]] bool mark(lane& lender) {
    constexpr std::uint32_t longest = 1U << 30U;
    if (lender.key == default_stream_key) {
      order_->mark(lender.event, nullptr);
    } else {
      if (lender.key != unknown_key && lender.watch == 0 && lender.watch_length < longest) {
        lender.watch_length = lender.watch_length == 0 ? 16 : lender.watch_length * 8;
      }
      lender.watch = lender.watch_length;
      if (!order_->mark_all(lender.event)) return false;
    }
    lender.marked = lender.frees;
    return true;
  }

  void try_to_mark(lane& home, CUstream_st* stream) noexcept {
    try {
      if (order_->is_capturing(stream)) return;
      order_->mark(home.event, stream);
      home.marked = home.frees;
    } catch (...) {  // NOLINT(bugprone-empty-catch): a borrower then waits for all work
    }
  }

  void finish_all() {
    holds_.finish(to_own_lane{*this});
    order_->finish_all();
    for (const auto& each : lanes_) each->finished = each->frees;
  }

  lane& gather(lane& into) {
    holds_.finish(to_own_lane{*this});
    for (const auto& each : lanes_) {
      if (each->graph == 0 && !each->is_settled()) finish_all();
    }
    for (const auto& each : lanes_) {
      if (each.get() != &into && each->graph == 0) heap_.move_all(*each, into);
    }
    return into;
  }

  heap& heap_;
  const gpu_order* order_;
  /// The first is the host's or the default stream's, and the second is of no known stream.
  std::vector<std::unique_ptr<lane>> lanes_;
  lane* current_ = nullptr;
  graph_list graphs_;
  hold_list holds_;
  lane* kept_ = nullptr;  ///< The open graph's blocks that no stream may take again.
  lane* home_ = nullptr;
};

}  // namespace detail
REINS_NAMESPACE_END
