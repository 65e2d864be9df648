// Backs a heap by mapping granules into one range of addresses. Where a block goes does not depend
// on which granules are mapped, so on_demand and preallocate fit the same programs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

#include "backing.hpp"
#include "granule_map.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// An idle granule is one that is mapped and lies wholly inside a free block.
class mapped_backing final : public backing {
 public:
  mapped_backing(const arena_parts& parts, std::unique_ptr<address_range> range)
      : parts_(parts), granule_(parts.budget.granule()), granules_(std::move(range), granule_) {}

  [[nodiscard]] const granule_map& granules() const { return granules_; }
  [[nodiscard]] std::size_t reserved() const override { return granules_.count() * granule_; }
  [[nodiscard]] std::size_t bookkeeping_bytes() const override {
    return granules_.bookkeeping_bytes();
  }

  [[nodiscard]] bool preallocate(stream_free_list&, std::size_t bytes) override {
    const std::size_t count = bytes / granule_;
    granules_.range().create_spare(count);
    update_peak();
    return granules_.range().spare_count() == count && granules_.map({0, count});
  }

  [[nodiscard]] placement grow(stream_free_list& list, const block_request& request,
                               bool may_wait) override {
    // Granules that were created but not mapped go back to the device, even after an error.
    const scope_exit release_unmapped([this] {
      update_peak();
      if (!parts_.preallocated) try_twice([this] { granules_.range().release_spare(); });
    });

    granules_.range().unmap_stuck();
    const placement best = parts_.heap.fit(list, request.size, request.alignment, request.slack);
    last_shortage = shortage::addresses;
    if (best && map_at(list, best, request, may_wait)) return best;
    const placement cheapest = may_wait ? find_cheapest(list, request) : placement{};
    if (cheapest && cheapest.address != best.address && map_at(list, cheapest, request, true)) {
      return cheapest;
    }
    return {};
  }

  [[nodiscard]] placement find_backed(const stream_free_list& list,
                                      const block_request& request) const override {
    placement found;
    parts_.heap.for_each_free(list, request.size, [&](block_id id) {
      const auto address = granules_.find_mapped(parts_.heap[id], request.size, request.alignment);
      if (address) found = {id, *address};
      return true;
    });
    return found;
  }

  void trim(stream_free_list& list, std::size_t keep) override {
    granules_.range().unmap_stuck();
    granules_.range().release_spare();
    for_each_idle(list, {}, [&](std::size_t index) {
      if (reserved() <= keep) return false;
      granules_.unmap(index);
      granules_.range().release_spare();
      return true;
    });
  }

 private:
  /// Maps the granules that a block at `place` lacks. It creates new ones as far as the limit and
  /// the device allow, and moves idle ones for the rest.
  bool map_at(stream_free_list& list, placement place, const block_request& request,
              bool may_wait) {
    address_range& range = granules_.range();
    const granule_span span = granules_.touched_by(place.address, request.size);
    const std::size_t unmapped = granules_.count_unmapped(span);
    const auto lacking = [&] { return unmapped - (std::min)(unmapped, range.spare_count()); };

    const std::size_t room =
        parts_.preallocated || lacking() == 0 ? 0 : parts_.budget.room(reserved()) / granule_;
    const std::size_t allowed = (std::min)(lacking(), room);
    const std::size_t to_create = range.obtainable(allowed);
    const std::size_t to_move = lacking() - to_create;
    last_shortage = to_create < allowed ? shortage::device : shortage::limit;
    // Checked first, so that a request that must fail takes nothing from the device's other users.
    if (!can_move(list, span, to_move, may_wait)) return false;

    range.create_spare(to_create);
    if (lacking() > to_move) {
      last_shortage = shortage::device;
      if (!can_move(list, span, lacking(), may_wait)) return false;
    }
    if (lacking() > 0) {
      parts_.lists.synchronize(list, request.stream);
      for_each_idle(list, span, [&](std::size_t index) {
        granules_.unmap(index);
        moved_bytes += granule_;
        return lacking() > 0;
      });
    }
    last_shortage = shortage::device;
    return granules_.map(span);
  }

  /// Whether `count` idle granules outside `except` can be moved. Moving one needs a wait.
  [[nodiscard]] bool can_move(const stream_free_list& list, granule_span except, std::size_t count,
                              bool may_wait) const {
    if (count > 0 && may_wait) {
      for_each_idle(list, except, [&](std::size_t) { return --count > 0; });
    }
    return count == 0;
  }

  /// Calls `visit(index)` for each idle granule outside `except`, until it returns false. It starts
  /// at the ends of the largest free blocks, because best fit reuses those last.
  template <class Visit>
  void for_each_idle(const stream_free_list& list, granule_span except, Visit visit) const {
    parts_.heap.for_each_free(list, granule_, [&](block_id id) {
      return granules_.for_each_mapped(granules_.inside(parts_.heap[id]), [&](std::size_t index) {
        return except.contains(index) || visit(index);
      });
    });
  }

  /// The last resort at the limit: the start or end of a free block where the request needs the
  /// fewest granules beyond those that neighbouring blocks keep mapped anyway.
  [[nodiscard]] placement find_cheapest(const stream_free_list& list,
                                        const block_request& request) const {
    placement cheapest;
    std::size_t least_cost = (std::numeric_limits<std::size_t>::max)();
    parts_.heap.for_each_free(list, request.size, [&](block_id id) {
      const block& hole = parts_.heap[id];
      if (hole.size < request.size) return true;
      for (const std::uintptr_t address :
           {round_up(hole.address, request.alignment),
            round_down(hole.end() - request.size, request.alignment)}) {
        if (address < hole.address || address + request.size > hole.end()) continue;
        const std::size_t cost =
            granules_.touched_by(address, request.size).overlap(granules_.inside(hole));
        if (cost >= least_cost) continue;
        cheapest = {id, address};
        least_cost = cost;
      }
      return least_cost > 0;
    });
    return cheapest;
  }

  arena_parts parts_;
  std::size_t granule_;
  granule_map granules_;
};

}  // namespace detail
REINS_NAMESPACE_END
