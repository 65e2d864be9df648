// A range of addresses, with a bitmap of the granules that are mapped.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "../os/bits.hpp"
#include "addresses.hpp"
#include "backend.hpp"
#include "blocks.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The granules with indices in [first, end).
struct granule_span {
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] bool contains(std::size_t index) const { return index >= first && index < end; }

  /// The number of granules that are also in `other`.
  [[nodiscard]] std::size_t overlap(granule_span other) const {
    const std::size_t from = (std::max)(first, other.first);
    const std::size_t to = (std::min)(end, other.end);
    return to > from ? to - from : 0;
  }
};

class granule_map {
 public:
  granule_map(std::unique_ptr<address_range> range, std::size_t granule)
      : range_(std::move(range)), base_(range_->base()), shift_(highest_bit(granule)) {}

  [[nodiscard]] address_range& range() const { return *range_; }

  /// The granules of physical memory that it holds, mapped or not.
  [[nodiscard]] std::size_t count() const {
    return mapped_count_ + range_->spare_count() + range_->stuck_count();
  }

  [[nodiscard]] std::size_t bookkeeping_bytes() const {
    return bits_.capacity() * sizeof(std::uint64_t) + range_->bookkeeping_bytes();
  }

  /// The lowest address in the range that is not mapped.
  [[nodiscard]] std::uintptr_t first_unmapped_address() const { return address(first_unmapped_); }

  [[nodiscard]] granule_span touched_by(std::uintptr_t start, std::size_t size) const {
    return {(start - base_) >> shift_, ((start + size - 1 - base_) >> shift_) + 1};
  }

  /// The granules that lie wholly inside `hole`.
  [[nodiscard]] granule_span inside(const block& hole) const {
    const std::size_t first = round_up(hole.address - base_, std::size_t{1} << shift_) >> shift_;
    const std::size_t end = (hole.end() - base_) >> shift_;
    return {first, (std::max)(first, end)};
  }

  [[nodiscard]] bool is_mapped(granule_span span) const { return find(span, false) == span.end; }

  [[nodiscard]] std::size_t count_unmapped(granule_span span) const {
    std::size_t unmapped = 0;
    for_each_run(span, false, [&](granule_span run) { unmapped += run.end - run.first; });
    return unmapped;
  }

  /// Calls `visit(index)` for each mapped granule, from the last to the first. Stops and returns
  /// false as soon as `visit` returns false.
  template <class Visit>
  [[nodiscard]] bool for_each_mapped(granule_span span, Visit visit) const {
    std::size_t end = (std::min)(span.end, bits_.size() * 64);
    while (end > span.first) {
      const std::size_t word = (end - 1) / 64;
      const std::uint64_t below = bits_[word] & (~std::uint64_t{0} >> (63 - (end - 1) % 64));
      end = word * 64 + (below != 0 ? highest_bit(below) : 0);
      if (below != 0 && end >= span.first && !visit(end)) return false;
    }
    return true;
  }

  /// An aligned address in `hole` where `size` bytes are mapped.
  [[nodiscard]] std::optional<std::uintptr_t> find_mapped(const block& hole, std::size_t size,
                                                          std::size_t alignment) const {
    std::optional<std::uintptr_t> found;
    for_each_run(touched_by(hole.address, hole.size), true, [&](granule_span run) {
      const auto start = round_up((std::max)(address(run.first), hole.address), alignment);
      if (start + size <= (std::min)(address(run.end), hole.end())) found = start;
    });
    return found;
  }

  /// Maps spare granules into the gaps of `span`. The caller has made sure that there are enough.
  /// False if memory ran out.
  [[nodiscard]] bool map(granule_span span) {
    if (bits_.size() * 64 < span.end) bits_.resize((span.end + 63) / 64);
    bool mapped = true;
    for_each_run(span, false, [&](granule_span run) {
      mapped = mapped && range_->map(run.first, run.end - run.first);
      if (!mapped) return;
      for (std::size_t i = run.first; i < run.end; ++i) bits_[i / 64] |= bit(i);
      mapped_count_ += run.end - run.first;
      first_unmapped_ = find({first_unmapped_, bits_.size() * 64}, false);
    });
    return mapped;
  }

  void unmap(std::size_t index) {
    range_->unmap(index);
    bits_[index / 64] &= ~bit(index);
    --mapped_count_;
    first_unmapped_ = (std::min)(first_unmapped_, index);
  }

 private:
  static std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << (index % 64); }

  [[nodiscard]] std::uintptr_t address(std::size_t index) const {
    return base_ + (index << shift_);
  }

  /// The first granule in `span` whose bit equals `mapped`, or the span's end.
  [[nodiscard]] std::size_t find(granule_span span, bool mapped) const {
    for (std::size_t at = span.first; at < span.end; at = at / 64 * 64 + 64) {
      if (at / 64 >= bits_.size()) return mapped ? span.end : at;
      const std::uint64_t ahead = (mapped ? bits_[at / 64] : ~bits_[at / 64]) >> (at % 64);
      if (ahead != 0) return (std::min)(at + lowest_bit(ahead), span.end);
    }
    return span.end;
  }

  /// Calls `visit(run)` for each run of granules in `span` whose bits equal `mapped`.
  template <class Visit>
  void for_each_run(granule_span span, bool mapped, Visit visit) const {
    while ((span.first = find(span, mapped)) < span.end) {
      const granule_span run{span.first, find(span, !mapped)};
      visit(run);
      span.first = run.end;
    }
  }

  std::unique_ptr<address_range> range_;
  std::uintptr_t base_;
  unsigned shift_;                   ///< log2 of the granule.
  std::vector<std::uint64_t> bits_;  ///< Up to the highest granule that was ever mapped.
  std::size_t mapped_count_ = 0;
  std::size_t first_unmapped_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
