// Memory as granules in one range of addresses. A block's place never depends on which granules are
// there, so growing on demand and taking all at once fit the same programs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "backing.hpp"
#include "granule_map.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class range_store final : public store {
 public:
  /// With `fixed`, it holds what fill() took, no more and no less.
  range_store(const arena_parts& parts, std::unique_ptr<address_range> range, bool fixed)
      : parts_(parts),
        granule_(parts.allowed.granule()),
        map_(std::move(range), granule_),
        fixed_(fixed) {}

  [[nodiscard]] const granule_map& map() const { return map_; }
  [[nodiscard]] std::size_t held() const override { return map_.held() * granule_; }
  [[nodiscard]] std::size_t footprint() const override { return map_.footprint(); }

  [[nodiscard]] bool fill(lane&, std::size_t bytes) override {
    const std::size_t count = bytes / granule_;
    map_.range().acquire(count);
    note_peak();
    return map_.range().spare() == count && map_.attach({0, count});
  }

  [[nodiscard]] placement grow(lane& lane, const block_request& request, bool may_wait) override {
    // However it ends, what was taken and not attached goes back to the device's other users.
    struct tidier {
      range_store& owner;
      ~tidier() {
        owner.note_peak();
        if (!owner.fixed_) try_twice([&] { owner.map_.range().release_spare(); });
      }
    } const tidy_at_exit{*this};

    map_.range().unstick();
    const placement best = parts_.blocks.fit(lane, request.size, request.alignment, request.slack);
    shortage = shortage::addresses;
    if (best && supply(lane, best, request, may_wait)) return best;
    const placement cheapest = may_wait ? find_cheapest(lane, request) : placement{};
    if (cheapest && cheapest.address != best.address && supply(lane, cheapest, request, true)) {
      return cheapest;
    }
    return {};
  }

  [[nodiscard]] placement find_held(const lane& lane, const block_request& request) const override {
    placement found;
    parts_.blocks.for_each_free(lane, request.size, [&](block_id id) {
      const auto address = map_.attached_room(parts_.blocks[id], request.size, request.alignment);
      if (address != 0) found = {id, address};
      return true;
    });
    return found;
  }

  void trim(lane& lane, std::size_t keep) override {
    map_.range().unstick();
    map_.range().release_spare();
    for_each_idle(lane, {}, [&](std::size_t index) {
      if (held() <= keep) return false;
      map_.detach(index);
      map_.range().release_spare();
      return true;
    });
  }

 private:
  /// Takes new granules while the limit and the device allow, and moves idle ones for the rest.
  bool supply(lane& lane, placement place, const block_request& request, bool may_wait) {
    address_range& range = map_.range();
    const granule_span span = map_.touched_by(place.address, request.size);
    const std::size_t missing = map_.count_missing(span);
    const auto lacking = [&] { return missing > range.spare() ? missing - range.spare() : 0; };

    const std::size_t room = fixed_ || lacking() == 0 ? 0 : parts_.allowed.room(held()) / granule_;
    const std::size_t wanted = lacking() < room ? lacking() : room;
    const std::size_t fresh = range.obtainable(wanted);
    shortage = fresh < wanted ? shortage::device : shortage::limit;
    // Nothing is taken from the device's other users for a request that must fail.
    if (!has_idle(lane, span, lacking() - fresh, may_wait)) return false;

    const std::size_t expected = lacking() - fresh;
    range.acquire(fresh);
    if (lacking() > expected) {
      shortage = shortage::device;
      if (!has_idle(lane, span, lacking(), may_wait)) return false;
    }
    if (lacking() > 0) {
      parts_.lanes.finish(lane, request.stream);
      for_each_idle(lane, span, [&](std::size_t index) {
        map_.detach(index);
        moved += granule_;
        return lacking() > 0;
      });
    }
    shortage = shortage::device;
    return map_.attach(span);
  }

  [[nodiscard]] bool has_idle(const lane& lane, granule_span except, std::size_t count,
                              bool may_wait) const {
    if (count > 0 && may_wait)
      for_each_idle(lane, except, [&](std::size_t) { return --count > 0; });
    return count == 0;
  }

  /// Visits the wholly free granules while `visit` returns true. Best fit comes to the ends of the
  /// largest holes last, so those are first.
  template <class Visit>
  void for_each_idle(const lane& lane, granule_span except, Visit visit) const {
    parts_.blocks.for_each_free(lane, granule_, [&](block_id id) {
      return map_.for_each_attached(map_.inside(parts_.blocks[id]), [&](std::size_t index) {
        return except.holds(index) || visit(index);
      });
    });
  }

  /// The last resort: the place that uses the fewest granules which no other block uses already.
  [[nodiscard]] placement find_cheapest(const lane& lane, const block_request& request) const {
    placement cheapest;
    std::size_t least = ~std::size_t{0};
    parts_.blocks.for_each_free(lane, request.size, [&](block_id id) {
      const block& hole = parts_.blocks[id];
      if (hole.size < request.size) return true;
      const granule_span idle = map_.inside(hole);
      for (const std::uintptr_t address :
           {round_up(hole.address, request.alignment),
            round_down(hole.end() - request.size, request.alignment)}) {
        if (address < hole.address || address + request.size > hole.end()) continue;
        const granule_span span = map_.touched_by(address, request.size);
        const std::size_t first = span.first > idle.first ? span.first : idle.first;
        const std::size_t end = span.end < idle.end ? span.end : idle.end;
        const std::size_t cost = end > first ? end - first : 0;
        if (cost >= least) continue;
        cheapest = {id, address};
        least = cost;
      }
      return least > 0;
    });
    return cheapest;
  }

  arena_parts parts_;
  std::size_t granule_;
  granule_map map_;
  bool fixed_;
};

}  // namespace detail
REINS_NAMESPACE_END
