// Cuts regions of addresses into blocks, and merges the free ones. It knows nothing of memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "blocks.hpp"
#include "live_table.hpp"
#include "size_bins.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Free blocks that one user may take without waiting. Only neighbours of one lane merge.
struct heap_lane {
  lane_id id = 0;
  free_lists free{};
};

/// Where in a free block a request would go.
struct placement {
  block_id hole = 0;
  std::uintptr_t address = 0;

  explicit operator bool() const { return hole != 0; }
};

/// Only prepare() allocates or throws.
class heap {
 public:
  [[nodiscard]] block& operator[](block_id id) { return blocks_[id]; }
  [[nodiscard]] const block& operator[](block_id id) const { return blocks_[id]; }
  [[nodiscard]] std::size_t live_count() const { return live_.size(); }
  [[nodiscard]] std::size_t footprint() const { return blocks_.footprint() + live_.footprint(); }

  /// Whether take_front() can be called.
  [[nodiscard]] bool is_prepared() const { return blocks_.has_unused() && live_.has_room(); }

  /// Makes room for one add_region() or take().
  void prepare() {
    blocks_.prepare();
    live_.prepare(blocks_);
  }

  /// Blocks of different regions never merge.
  block_id add_region(heap_lane& lane, std::uintptr_t address, std::size_t size) {
    const block_id id = blocks_.take();
    blocks_[id] = {address, size};
    release(lane, id);
    return id;
  }

  /// `id` is free, and a whole region.
  void remove_region(heap_lane& lane, block_id id) {
    lane.free.remove(blocks_, id);
    blocks_.give_back(id);
  }

  [[nodiscard]] block_id find(const heap_lane& lane, std::size_t size) const {
    return lane.free.find(blocks_, size);
  }

  /// `slack` is the most that aligning a block's start can cost.
  [[nodiscard]] placement fit(const heap_lane& lane, std::size_t size, std::size_t alignment,
                              std::size_t slack) const {
    // The hole that such a block has left fits exactly, and would be too small with the slack.
    for (const std::size_t wanted : {size, size + slack}) {
      const block_id id = find(lane, wanted);
      const std::uintptr_t address = round_up(blocks_[id].address, alignment);
      if (id != 0 && address + size <= blocks_[id].end()) return {id, address};
    }
    return {};
  }

  template <class Visit>
  void for_each_free(const heap_lane& lane, std::size_t least, Visit visit) const {
    lane.free.for_each(blocks_, least, visit);
  }

  /// Makes the first `size` bytes of a free block live.
  block_id take_front(heap_lane& lane, block_id hole, std::size_t size) {
    block_id id = hole;
    if (blocks_[hole].size == size) {
      lane.free.remove(blocks_, hole);
    } else {
      id = cut_front(lane, hole, size);
    }
    blocks_[id].state = block_state::live;
    live_.insert(blocks_, id);
    return id;
  }

  block_id take(heap_lane& lane, placement place, std::size_t size) {
    if (const std::size_t skipped = place.address - blocks_[place.hole].address) {
      list(lane, cut_front(lane, place.hole, skipped));
    }
    return take_front(lane, place.hole, size);
  }

  [[nodiscard]] block_id& link_to_live(std::uintptr_t address) {
    return live_.link_to(blocks_, address);
  }

  void end_life(block_id& link) { live_.erase(blocks_, link); }

  /// Frees a block that is in no list or table into `lane`.
  void release(heap_lane& lane, block_id id) {
    const block& freed = blocks_[id];
    const bool joins_before = is_free_in(lane, freed.before);
    const bool joins_after = is_free_in(lane, freed.after);
    if (!joins_before && !joins_after) return list(lane, id);

    const std::uintptr_t start = joins_before ? blocks_[freed.before].address : freed.address;
    const std::uintptr_t end = joins_after ? blocks_[freed.after].end() : freed.end();
    const block_id kept = joins_after ? freed.after : freed.before;
    if (joins_before && joins_after) {
      lane.free.remove(blocks_, freed.before);
      unlink(freed.before);
    }
    unlink(id);
    lane.free.resize(blocks_, kept, start, end - start);
  }

  void move_all(heap_lane& from, heap_lane& to) {
    while (const block_id id = from.free.any()) {
      from.free.remove(blocks_, id);
      release(to, id);
    }
  }

 private:
  /// Record 0 is never free.
  [[nodiscard]] bool is_free_in(const heap_lane& lane, block_id id) const {
    return blocks_[id].state == block_state::free && blocks_[id].lane == lane.id;
  }

  void list(heap_lane& lane, block_id id) {
    blocks_[id].state = block_state::free;
    blocks_[id].lane = lane.id;
    lane.free.insert(blocks_, id);
  }

  /// The hole keeps its record, and the front gets a new one, in no list.
  block_id cut_front(heap_lane& lane, block_id hole, std::size_t size) {
    const block_id id = blocks_.take();
    block& rest = blocks_[hole];
    blocks_[id] = {rest.address, size, rest.before, hole};
    blocks_[rest.before].after = id;
    rest.before = id;
    lane.free.resize(blocks_, hole, rest.address + size, rest.size - size);
    return id;
  }

  void unlink(block_id id) {
    const block& gone = blocks_[id];
    blocks_[gone.before].after = gone.after;
    blocks_[gone.after].before = gone.before;
    blocks_.give_back(id);
  }

  block_records blocks_;
  live_table live_;
};

}  // namespace detail
REINS_NAMESPACE_END
