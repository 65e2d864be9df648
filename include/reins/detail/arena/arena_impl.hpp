// One arena's work, for any back end and without its lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "../../core/report.hpp"
#include "../../memory/stats.hpp"
#include "../os/bits.hpp"
#include "chunk_backing.hpp"
#include "mapped_backing.hpp"
#include "messages.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

enum class free_result { done, not_live, wrong_size };

inline constexpr std::size_t any_size = ~std::size_t{0};

/// Sizes and addresses are multiples of `Quantum`.
template <std::size_t Quantum>
class engine {
 public:
  engine(std::unique_ptr<memory_source> source, const memory_limit& limit, first_user user,
         bool fixed)
      : source_(std::move(source)),
        quota_(*source_, limit),
        lanes_(heap_, source_->order(), user),
        fixed_(fixed) {
    const std::size_t room = quota_.room(0);
    if (room == 0) throw wording().no_room();
    if (fixed && (quota_.exceeds_total() || room > source_->space().free)) reject_fill(room);
    open_store();
    if (fixed && !store_->fill(lanes_.current(), room)) reject_fill(room);
    update_solid_end();
  }

  /// Null where the stream's own free memory is not enough.
  [[nodiscard]] void* try_allocate(std::size_t bytes, stream_key key) {
    lane& own = lanes_.current();
    if (bytes - 1 >= quota_.limit() || own.key != key || !heap_.is_prepared()) return nullptr;
    const std::size_t size = round_up(bytes, Quantum);
    const block_id hole = heap_.find(own, size);
    if (hole == 0 || !is_ready({hole, heap_[hole].address}, size)) return nullptr;
    return hand_out(heap_.take_front(own, hole, size), own, bytes);
  }

  /// Null if memory ran out.
  [[nodiscard]] void* allocate(std::size_t bytes, std::size_t alignment, stream_key key,
                               CUstream_st* stream) {
    struct updater {
      engine& owner;
      ~updater() { owner.update_solid_end(); }
    } const update_at_exit{*this};

    store_->shortage = shortage::limit;
    if (bytes > quota_.limit()) return nullptr;
    if (alignment < Quantum) alignment = Quantum;
    const block_request request{round_up(bytes > 0 ? bytes : 1, Quantum), alignment,
                                alignment - Quantum, stream};
    lane& own = lanes_.select(key, stream);
    const auto [lender, place] = locate(own, request);
    if (!place) return nullptr;
    heap_.prepare();
    return hand_out(heap_.take(*lender, place, request.size), own, bytes);
  }

  /// `named` says whether the caller gave `stream`. A block of the wrong size is freed all the
  /// same.
  free_result deallocate(void* pointer, std::size_t bytes, bool named,
                         CUstream_st* stream) noexcept {
    block_id& link = heap_.link_to_live(address_of(pointer));
    const block_id id = link;
    if (id == 0) {
      ++stats_.bad_frees;
      return free_result::not_live;
    }
    heap_.end_life(link);
    const std::size_t asked = heap_[id].size - heap_[id].padding;
    stats_.live -= asked;
    lane& home = lanes_[heap_[id].lane];
    if (lanes_.is_plain_free(id, home, named ? key_of(stream) : home.key)) {
      lanes_.give_back(id, home);
    } else {
      free_slowly(id, named, stream);
    }
    return bytes == asked || bytes == any_size ? free_result::done : free_result::wrong_size;
  }

  void hold_for(const void* pointer, CUstream_st* stream) {
    const block_id id = heap_.link_to_live(address_of(pointer));
    if (id == 0) throw invalid_request("used_on needs the start of a live block of this arena");
    lanes_.hold_for(id, stream);
  }

  [[nodiscard]] bool owns(const void* pointer) {
    return heap_.link_to_live(address_of(pointer)) != 0;
  }

  std::size_t trim(std::size_t keep) {
    const std::size_t before = store_->held();
    if (fixed_ || before <= keep || lanes_.capturing()) return 0;
    solid_end_ = 0;  // In case it throws.
    store_->trim(lanes_.gather(), keep);
    update_solid_end();
    return before - store_->held();
  }

  [[nodiscard]] lane_set& lanes() { return lanes_; }

  [[nodiscard]] arena_stats stats() const {
    arena_stats now = stats_;
    now.reserved = store_->held();
    now.peak_reserved = store_->peak;
    now.limit = quota_.limit();
    now.granule = quota_.granule();
    now.bookkeeping = heap_.footprint() + lanes_.footprint() + store_->footprint();
    now.live_blocks = heap_.live_count();
    now.moved = store_->moved;
    return now;
  }

  void reset_peaks() {
    stats_.peak_live = stats_.live;
    store_->peak = store_->held();
  }

  [[nodiscard]] report describe() const { return wording().describe(fixed_, store_->held()); }

  /// For the allocate() that has just failed.
  [[nodiscard]] out_of_memory failure(std::size_t bytes) {
    ++stats_.failures;
    return wording().cannot_allocate(bytes, stats(), store_->shortage, lanes_.capturing());
  }

 private:
  struct found_place {
    lane* lender;
    placement place;
  };

  void open_store() {
    const arena_parts parts{*source_, quota_, heap_, lanes_};
    if (source_->why_no_range() != nullptr) {
      auto chunks = std::make_unique<chunk_store>(parts, fixed_, Quantum);
      chunks_ = chunks.get();
      store_ = std::move(chunks);
      return;
    }
    // Holes cost addresses and no memory, so there are many more addresses than the limit.
    constexpr std::size_t spread = 8;
    constexpr std::size_t least = std::size_t{1} << 30U;
    const std::size_t limit = quota_.limit();
    for (std::size_t size = limit * spread + least;;
         size = round_down(size / 2, quota_.granule())) {
      if (auto range = source_->reserve(size, quota_.granule(), fixed_)) {
        heap_.prepare();
        heap_.add_region(lanes_.current(), range->base(), size);
        auto granules = std::make_unique<range_store>(parts, std::move(range), fixed_);
        map_ = &granules->map();
        store_ = std::move(granules);
        return;
      }
      if (size / 2 < (fixed_ ? limit : quota_.granule())) throw wording().cannot_reserve(size);
    }
  }

  [[nodiscard]] arena_wording wording() const { return {*source_, quota_}; }

  [[noreturn]] void reject_fill(std::size_t bytes) {
    store_.reset();  // So that the message counts what it had taken as free.
    throw wording().cannot_fill(bytes);
  }

  void update_solid_end() {
    solid_end_ = map_ != nullptr ? map_->solid_end() : fixed_ ? any_size : 0;
  }

  [[nodiscard]] bool is_ready(placement place, std::size_t size) const {
    if (place.address + size <= solid_end_) return true;
    return map_ != nullptr ? map_->is_attached(map_->touched_by(place.address, size))
                           : chunks_->suits(heap_[place.hole], size);
  }

  [[nodiscard]] placement find_ready(const lane& in, const block_request& request) const {
    const placement place = heap_.fit(in, request.size, request.alignment, request.slack);
    return place && is_ready(place, request.size) ? place : placement{};
  }

  /// The stream's own free memory, then another's, then new memory, and last what must be moved.
  found_place locate(lane& own, const block_request& request) {
    placement place = find_ready(own, request);
    if (place) return {&own, place};
    if (lanes_.capturing()) return locate_for_graph(request);
    lanes_.refuse_capture(request.stream);
    lanes_.collect();
    place = find_ready(own, request);
    if (place) return {&own, place};

    lane* const lender = lanes_.find_lender(
        own, [&](const lane& other) { return static_cast<bool>(find_ready(other, request)); });
    if (lender != nullptr) {
      // A lane that nothing uses is taken whole, so that one stream has one heap.
      const bool abandoned = lender->in_use == 0 && lender->is_settled();
      if (abandoned) lanes_.absorb(own, request.stream, *lender);
      if (!abandoned) lanes_.order_after(request.stream, *lender);
      // Waiting may have freed more blocks, and so merged the one that was found.
      lane& from = abandoned ? own : *lender;
      place = find_ready(from, request);
      if (place) return {&from, place};
    }

    // The host would stall, so it waits for the GPU's work only at the limit.
    if (lanes_.serves_host()) place = store_->grow(own, request, false);
    if (!place && lanes_.absorb_all(own, request.stream)) place = find_ready(own, request);
    return {&own, place ? place : store_->grow(own, request, true)};
  }

  /// Nothing is waited for or moved, since that could spoil the capture.
  found_place locate_for_graph(const block_request& request) {
    lane& home = lanes_.capture_lender();
    placement place = find_ready(home, request);
    if (!place) place = store_->grow(home, request, false);
    return {&home, place ? place : store_->find_held(home, request)};
  }

  void* hand_out(block_id id, lane& own, std::size_t bytes) {
    block& taken = heap_[id];
    taken.lane = own.id;
    taken.padding = static_cast<std::uint16_t>(taken.size - bytes);
    ++own.in_use;
    ++stats_.allocations;
    stats_.live += bytes;
    if (stats_.live > stats_.peak_live) stats_.peak_live = stats_.live;
    return pointer_to(taken.address);
  }

  REINS_COLD void free_slowly(block_id id, bool named, CUstream_st* stream) noexcept {
    lanes_.any_free(id, named, stream);
  }

  std::unique_ptr<memory_source> source_;
  quota quota_;
  heap heap_;
  std::unique_ptr<store> store_;
  lane_set lanes_;  ///< Ends first, since that waits for the work that uses the store's memory.
  const granule_map* map_ = nullptr;  ///< One of these two is in store_.
  const chunk_store* chunks_ = nullptr;
  std::uintptr_t solid_end_ = 0;  ///< Any free block below it can be used as it is.
  arena_stats stats_;
  bool fixed_;
};

}  // namespace detail
REINS_NAMESPACE_END
