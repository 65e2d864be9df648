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
#include <utility>
#include <vector>

#include "../core/error.hpp"
#include "../os/threads.hpp"
#include "heap.hpp"
#include "source.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A stream's handle, or one of these.
using stream_key = std::uintptr_t;
inline constexpr stream_key default_stream_key = 0;
inline constexpr stream_key host_key = 1;
inline constexpr stream_key unknown_key = 2;

inline stream_key key_of(CUstream_st* stream) {
  const std::uintptr_t handle = address_of(stream);
  if (handle > cu::per_thread_stream) return handle;
  if (handle != cu::per_thread_stream) return default_stream_key;
  // That handle is another stream on each thread. No real handle is odd.
  thread_local const stream_key own = static_cast<stream_key>(this_thread_id()) * 4 + 3;
  return own;
}

REINS_LAZY
struct lane : heap_lane<> {
  stream_key key = unknown_key;
  std::uint32_t graph = 0;  ///< While it is not 0, that graph alone may have the blocks.
  std::uint32_t watch = 0;  ///< How many more frees record an event.
  std::size_t in_use = 0;   ///< Blocks that will come back to it.
  std::uint64_t frees = 0;
  std::uint64_t marked = 0;    ///< How many of the frees `event` follows.
  std::uint64_t finished = 0;  ///< How many of them no work can touch any more.
  std::uint32_t watch_length = 0;
  CUevent_st* event = nullptr;

  [[nodiscard]] bool is_settled() const { return finished == frees || (key == host_key); }
  [[nodiscard]] bool has_spare() const { return graph == 0 && !free.empty(); }
};

/// If a member throws, no block has reached a stream that may not use it.
REINS_LAZY
class lane_set {
 public:
  lane_set(heap<>& blocks, const gpu_order* order, first_user user) : heap_(blocks), order_(order) {
    current_ = &add(user == first_user::host ? host_key : default_stream_key);
    add(unknown_key);
  }

  lane_set(const lane_set&) = delete;
  lane_set& operator=(const lane_set&) = delete;

  /// Waits for all work, since the memory is given back next.
  ~lane_set() {
    if (order_ == nullptr) return;
    try_twice([&] { order_->finish_all(); });
    for (const hold& each : holds_) {
      try_twice([&] { order_->finish(each.event); });
      order_->destroy(each.event);
    }
    for (const auto& each : lanes_) order_->destroy(each->event);
  }

  [[nodiscard]] lane<>& operator[](lane_id id) const { return *lanes_[id]; }
  [[nodiscard]] lane<>& current() const { return *current_; }
  [[nodiscard]] bool capturing() const { return graph_ != 0; }
  [[nodiscard]] bool serves_host() const { return lanes_[0]->key == host_key; }

  [[nodiscard]] std::size_t footprint() const {
    return lanes_.size() * sizeof(lane<>) + holds_.capacity() * sizeof(hold);
  }

  /// Makes the lane of `stream` the current one.
  lane<>& select(stream_key key, CUstream_st* stream) {
    for (const auto& each : lanes_) {
      if (each->key == key && each->graph == graph_) return *(current_ = each.get());
    }
    if (!capturing()) {
      refuse_capture(stream);
      order_->check_is_ours(stream);
    }
    return *(current_ = &claim(key));
  }

  /// A wait would become part of the graph, or spoil it.
  void refuse_capture(CUstream_st* stream) const {
    if (stream == nullptr || capturing() || !order_->is_capturing(stream)) return;
    throw invalid_request(
        "the stream is being captured, and the arena was not told: capture the graph inside "
        "arena.capture(...), or allocate beforehand");
  }

  /// The first lane other than `own` for which `accept` returns true. Those that need no wait come
  /// first, and the host never waits for one.
  template <class Accept>
  lane<>* find_lender(const lane<>& own, Accept accept) const {
    for (const bool settled : {true, false}) {
      for (const auto& each : lanes_) {
        if (each.get() == &own || !each->has_spare() || each->is_settled() != settled) continue;
        if ((settled || !serves_host()) && accept(*each)) return each.get();
      }
    }
    return nullptr;
  }

  /// From now on, work on `stream` may touch the free blocks of `lender`.
  void order_after(CUstream_st* stream, lane<>& lender) {
    if (lender.is_settled()) return;
    if (lender.marked != lender.frees && !mark(lender)) return finish_all();
    lender.watch = lender.watch_length;
    if (order_->is_done(lender.event)) {
      lender.finished = lender.frees;
    } else {
      order_->order_after(stream, lender.event);
    }
  }

  void absorb(lane<>& own, CUstream_st* stream, lane<>& other) {
    order_after(stream, other);
    if (!other.is_settled()) ++own.frees;
    heap_.move_all(other, own);
  }

  /// Gives `own` every block that is free, or that only waits for an event. The host waits for
  /// them if it is their user. False if there were none.
  bool absorb_all(lane<>& own, CUstream_st* stream) {
    bool found = false;
    for (const hold& each : holds_) found = found || is_waiting(each);
    for (const auto& each : lanes_) found = found || (each.get() != &own && each->has_spare());
    if (!found) return false;
    if (serves_host()) {
      gather(own);
      return true;
    }
    for (const auto& each : lanes_) {
      if (each.get() != &own && has_waiting(*each)) order_after(stream, *each);
    }
    for (const hold& each : holds_) {
      if (is_waiting(each)) order_->order_after(stream, each.event);
    }
    for (const hold& each : holds_) {
      if (is_waiting(each)) reassign(each.block, own);
    }
    drop_holds([&](const hold& each) { return is_waiting(each); });
    for (const auto& each : lanes_) {
      if (each.get() != &own && each->has_spare()) absorb(own, stream, *each);
    }
    return true;
  }

  /// Frees the blocks whose events have passed.
  void collect() {
    drop_holds([&](const hold& each) { return order_->is_done(each.event); });
    next_collection_ = 2 * holds_.size() + 2;
  }

  /// Returns once no work can touch the free blocks of `own`, so that they can be unmapped.
  void finish(lane<>& own, CUstream_st* stream) {
    if (own.is_settled()) return;
    order_->finish(stream);
    own.finished = own.frees;
  }

  /// Waits for whatever may touch a free block, and puts them all in one lane.
  lane<>& gather() {
    return gather(current_->graph == 0 && !serves_host() ? *current_ : *lanes_[0]);
  }

  /// `id` is live, and the work that `stream` has now may touch it.
  void hold_for(block_id id, CUstream_st* stream) {
    if (lanes_[heap_[id].lane]->graph != 0) return;  // The graph's end waits for all work.
    if (capturing()) return reassign(id, *kept_);
    refuse_capture(stream);
    if (heap_[id].holds == (std::numeric_limits<std::uint16_t>::max)()) finish_all();
    if (holds_.size() >= next_collection_) collect();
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

  /// Whether a block of `home` that is freed on `key` needs only give_back().
  [[nodiscard]] bool is_plain_free(block_id id, const lane<>& home, stream_key key) const {
    return (heap_[id].holds | home.watch | graph_) == 0 && key == home.key;
  }

  void give_back(block_id id, lane<>& home) {
    --home.in_use;
    ++home.frees;
    heap_.release(home, id);
  }

  /// Any free. `named` says whether the caller gave `stream`.
  void free(block_id id, bool named, CUstream_st* stream) noexcept {
    const lane<>& first = *lanes_[heap_[id].lane];
    const bool on_own_stream = !named || key_of(stream) == first.key;
    try {
      // A graph may use any block that is freed while it is captured, for as long as it lives.
      if (capturing() &&
          (first.graph == 0 || (first.graph == graph_ && (serves_host() || !on_own_stream)))) {
        reassign(id, *kept_);
      } else if (!on_own_stream) {
        hold_for(id, stream);
      }
    } catch (...) {
      reassign(id, *lanes_[1]);  // Whoever takes it from there waits for all work.
    }

    lane<>& home = *lanes_[heap_[id].lane];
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
    home_ = &gather();
    current_ = kept_ = &claim(unknown_key);
    graph_ = kept_->graph = ++graphs_;
    return graph_;
  }

  /// During a capture, the lane with every free block that is not a graph's.
  [[nodiscard]] lane<>& capture_lender() const { return *home_; }

  void end_capture() noexcept {
    for (const auto& each : lanes_) {
      if (each->graph == graph_) each->key = unknown_key;
    }
    graph_ = 0;
    current_ = home_;
  }

  void release_graph(std::uint32_t graph) noexcept {
    for (const auto& each : lanes_) {
      if (each->graph != graph) continue;
      // The lenders of an open capture must stay settled, so that graph inherits the blocks.
      each->graph = graph_;
      ++each->frees;
    }
  }

 private:
  struct hold {
    CUevent_st* event;
    block_id block;
  };

  [[nodiscard]] bool is_waiting(const hold& each) const {
    return heap_[each.block].state == block_state::waiting;
  }

  [[nodiscard]] bool has_waiting(const lane<>& home) const {
    for (const hold& each : holds_) {
      if (is_waiting(each) && heap_[each.block].lane == home.id) return true;
    }
    return false;
  }

  lane<>& add(stream_key key) {
    if (lanes_.size() > (std::numeric_limits<lane_id>::max)()) {
      throw invalid_request("an arena serves at most 65535 streams and graphs that hold blocks");
    }
    lanes_.push_back(std::make_unique<lane<>>());
    lanes_.back()->id = static_cast<lane_id>(lanes_.size() - 1);
    lanes_.back()->key = key;
    return *lanes_.back();
  }

  /// A new or unused lane. A program may make a stream for each request, so past some number the
  /// lanes of streams that hold nothing are taken away.
  lane<>& claim(stream_key key) {
    constexpr std::size_t many = 128;
    lane<>* found = find_unused(lanes_.size() >= many);
    if (found == nullptr && lanes_.size() % many == 0 && !capturing() && !serves_host()) {
      absorb_all(*lanes_[0], nullptr);
      found = find_unused(true);
    }
    lane<>& claimed = found != nullptr ? *found : add(key);
    claimed.key = key;
    claimed.graph = graph_;
    claimed.watch = claimed.watch_length = 0;
    claimed.finished = claimed.frees;
    return claimed;
  }

  [[nodiscard]] lane<>* find_unused(bool of_any_stream) const {
    for (std::size_t i = 2; i < lanes_.size(); ++i) {
      lane<>& each = *lanes_[i];
      const bool empty = each.graph == 0 && each.in_use == 0 && each.free.empty();
      if (empty && &each != home_ && (of_any_stream || each.key == unknown_key)) return &each;
    }
    return nullptr;
  }

  void reassign(block_id id, lane<>& to) {
    --lanes_[heap_[id].lane]->in_use;
    heap_[id].lane = to.id;
    ++to.in_use;
  }

  /// Without a stream's handle, only all work can be waited for. If that is needed again, the lane
  /// records its frees for a while, and for longer each time that was not long enough.
  [[nodiscard]] bool mark(lane<>& lender) {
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

  void try_to_mark(lane<>& home, CUstream_st* stream) noexcept {
    try {
      if (order_->is_capturing(stream)) return;
      order_->mark(home.event, stream);
      home.marked = home.frees;
    } catch (...) {  // NOLINT(bugprone-empty-catch): a borrower then waits for all work
    }
  }

  /// Keeps the order of the rest, also if `passed` throws.
  template <class Passed>
  void drop_holds(Passed passed) {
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
      block& held = heap_[each.block];
      if (--held.holds == 0 && is_waiting(each)) give_back(each.block, *lanes_[held.lane]);
    }
  }

  void finish_holds() {
    drop_holds([&](const hold& each) {
      order_->finish(each.event);
      return true;
    });
  }

  void finish_all() {
    finish_holds();
    order_->finish_all();
    for (const auto& each : lanes_) each->finished = each->frees;
  }

  lane<>& gather(lane<>& into) {
    finish_holds();
    for (const auto& each : lanes_) {
      if (each->graph == 0 && !each->is_settled()) finish_all();
    }
    for (const auto& each : lanes_) {
      if (each.get() != &into && each->graph == 0) heap_.move_all(*each, into);
    }
    return into;
  }

  heap<>& heap_;
  const gpu_order* order_;
  /// The first is the host's or the default stream's, and the second is of no known stream.
  std::vector<std::unique_ptr<lane<>>> lanes_;
  lane<>* current_ = nullptr;
  std::vector<hold> holds_;
  std::size_t next_collection_ = 2;
  std::uint32_t graph_ = 0;  ///< The one that is being captured.
  std::uint32_t graphs_ = 0;
  lane<>* kept_ = nullptr;  ///< That graph's blocks that no stream may take again.
  lane<>* home_ = nullptr;
};

}  // namespace detail
REINS_NAMESPACE_END
