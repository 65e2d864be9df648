// One range of addresses, and which of its granules have memory behind them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "../os/bits.hpp"
#include "backend.hpp"
#include "blocks.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The granules from `first` up to, and not including, `end`.
struct granule_span {
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] bool holds(std::size_t index) const { return index >= first && index < end; }
};

class granule_map {
 public:
  granule_map(std::unique_ptr<address_range> range, std::size_t granule)
      : range_(std::move(range)), base_(range_->base()), shift_(highest_bit(granule)) {}

  [[nodiscard]] address_range& range() const { return *range_; }
  [[nodiscard]] std::size_t held() const { return attached_ + range_->spare() + range_->stuck(); }
  [[nodiscard]] std::size_t footprint() const {
    return bits_.capacity() * sizeof(std::uint64_t) + range_->footprint();
  }

  /// Every address below this has memory.
  [[nodiscard]] std::uintptr_t solid_end() const { return base_ + (solid_ << shift_); }

  [[nodiscard]] granule_span touched_by(std::uintptr_t address, std::size_t size) const {
    return {(address - base_) >> shift_, ((address + size - 1 - base_) >> shift_) + 1};
  }

  /// Those that lie wholly in `hole`.
  [[nodiscard]] granule_span inside(const block& hole) const {
    const std::size_t first = round_up(hole.address - base_, std::size_t{1} << shift_) >> shift_;
    const std::size_t end = (hole.end() - base_) >> shift_;
    return {first, end < first ? first : end};
  }

  [[nodiscard]] bool is_attached(granule_span span) const { return next(span, false) == span.end; }

  [[nodiscard]] std::size_t count_missing(granule_span span) const {
    std::size_t count = 0;
    for_each_run(span, false, [&](granule_span run) { count += run.end - run.first; });
    return count;
  }

  /// Calls `visit(index)` on each attached granule, the last first, while it returns true.
  template <class Visit>
  [[nodiscard]] bool for_each_attached(granule_span span, Visit visit) const {
    std::size_t end = span.end < bits_.size() * 64 ? span.end : bits_.size() * 64;
    while (end > span.first) {
      const std::size_t word = (end - 1) / 64;
      const std::uint64_t below = bits_[word] & (~std::uint64_t{0} >> (63 - (end - 1) % 64));
      end = word * 64 + (below != 0 ? highest_bit(below) : 0);
      if (below != 0 && end >= span.first && !visit(end)) return false;
    }
    return true;
  }

  /// An aligned address in `hole` from which `size` bytes are attached, or 0.
  [[nodiscard]] std::uintptr_t attached_room(const block& hole, std::size_t size,
                                             std::size_t alignment) const {
    std::uintptr_t found = 0;
    for_each_run(touched_by(hole.address, hole.size), true, [&](granule_span run) {
      const std::uintptr_t first = base_ + (run.first << shift_);
      const std::uintptr_t end = base_ + (run.end << shift_);
      const std::uintptr_t start = round_up(first > hole.address ? first : hole.address, alignment);
      if (start + size <= end && start + size <= hole.end()) found = start;
    });
    return found;
  }

  /// Fills the gaps from the spare granules, of which there are enough. False if memory ran out.
  [[nodiscard]] bool attach(granule_span span) {
    if (bits_.size() * 64 < span.end) bits_.resize((span.end + 63) / 64);
    bool filled = true;
    for_each_run(span, false, [&](granule_span run) {
      filled = filled && range_->attach(run.first, run.end - run.first);
      if (!filled) return;
      for (std::size_t i = run.first; i < run.end; ++i) bits_[i / 64] |= bit(i);
      attached_ += run.end - run.first;
      solid_ = next({solid_, bits_.size() * 64}, false);
    });
    return filled;
  }

  void detach(std::size_t index) {
    range_->detach(index);
    bits_[index / 64] &= ~bit(index);
    --attached_;
    if (index < solid_) solid_ = index;
  }

 private:
  static std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << (index % 64); }

  /// The first in `span` that is attached, or that is not, or else its end.
  [[nodiscard]] std::size_t next(granule_span span, bool attached) const {
    for (std::size_t at = span.first; at < span.end; at = at / 64 * 64 + 64) {
      if (at / 64 >= bits_.size()) return attached ? span.end : at;
      const std::uint64_t ahead = (attached ? bits_[at / 64] : ~bits_[at / 64]) >> (at % 64);
      if (ahead != 0) return at + lowest_bit(ahead) < span.end ? at + lowest_bit(ahead) : span.end;
    }
    return span.end;
  }

  template <class Visit>
  void for_each_run(granule_span span, bool attached, Visit visit) const {
    while ((span.first = next(span, attached)) < span.end) {
      const granule_span run{span.first, next(span, !attached)};
      visit(run);
      span.first = run.end;
    }
  }

  std::unique_ptr<address_range> range_;
  std::uintptr_t base_;
  unsigned shift_;
  std::vector<std::uint64_t> bits_;  ///< Up to the highest granule that was ever attached.
  std::size_t attached_ = 0;
  std::size_t solid_ = 0;  ///< The first that is not attached.
};

}  // namespace detail
REINS_NAMESPACE_END
