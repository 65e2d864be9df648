// Finds a live block by its address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "blocks.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A hash table that chains through block::next, so that inserting allocates nothing.
class live_table {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Whether insert() can be called.
  [[nodiscard]] bool has_room() const { return size_ < capacity_; }

  /// Makes room for one insert(), by doubling the table if it is a quarter full.
  void prepare(block_records& blocks) {
    if (has_room()) return;
    std::vector<block_id> old(buckets_.size() * 2);
    old.swap(buckets_);
    --shift_;
    capacity_ *= 2;
    size_ = 0;
    for (const block_id first : old) {
      for (block_id id = first, next = 0; id != 0; id = next) {
        next = blocks[id].next;
        insert(blocks, id);
      }
    }
  }

  void insert(block_records& blocks, block_id id) {
    block_id& first = buckets_[bucket_for(blocks[id].address)];
    blocks[id].next = first;
    first = id;
    ++size_;
  }

  /// The link to the block at `address`, for erase(). Its value is 0 if there is no such block.
  [[nodiscard]] block_id& link_to(block_records& blocks, std::uintptr_t address) {
    block_id* link = &buckets_[bucket_for(address)];
    while (*link != 0 && blocks[*link].address != address) link = &blocks[*link].next;
    return *link;
  }

  void erase(const block_records& blocks, block_id& link) {
    link = blocks[link].next;
    --size_;
  }

  [[nodiscard]] std::size_t bookkeeping_bytes() const {
    return buckets_.capacity() * sizeof(block_id);
  }

 private:
  static constexpr unsigned first_bits = 8;

  /// The multiplier is 2^64 over the golden ratio. It is applied twice, since with one
  /// multiplication, addresses at certain strides collide.
  [[nodiscard]] std::size_t bucket_for(std::uint64_t address) const {
    constexpr std::uint64_t multiplier = 0x9E3779B97F4A7C15U;
    const std::uint64_t mixed = address * multiplier;
    return static_cast<std::size_t>(((mixed ^ (mixed >> 32U)) * multiplier) >> shift_);
  }

  std::vector<block_id> buckets_ = std::vector<block_id>(std::size_t{1} << first_bits);
  unsigned shift_ = 64 - first_bits;
  std::size_t size_ = 0;
  std::size_t capacity_ = (std::size_t{1} << first_bits) / 4;
};

}  // namespace detail
REINS_NAMESPACE_END
