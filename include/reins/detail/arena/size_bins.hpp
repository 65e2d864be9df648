// Finds the smallest free block that fits, in constant time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../os/bits.hpp"
#include "blocks.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A list for each class of sizes, which are 3% apart, and a bitmap of those in use. Among large
/// blocks a near miss costs whole granules, so the front of their lists is kept in order of size
/// and then address. The fit is the best unless a list outgrows that front.
class free_lists {
 public:
  [[nodiscard]] bool empty() const { return words_in_use_ == 0; }

  /// A block of at least `size`, or 0. It can overlook one that is less than 3% larger.
  [[nodiscard]] block_id find(const block_records& blocks, std::size_t size) const {
    const unsigned list = list_for(size);
    block_id id = heads_[list];
    for (unsigned left = size < ordered_from ? 1 : ordered_front; id != 0; id = blocks[id].next) {
      if (blocks[id].size >= size) return id;
      if (--left == 0) break;
    }
    unsigned word = list / 64;
    std::uint64_t larger = in_use_[word] & (~std::uint64_t{1} << (list % 64));
    if (larger == 0) {
      const std::uint64_t words = words_in_use_ & (~std::uint64_t{1} << word);
      if (words == 0) return 0;
      word = lowest_bit(words);
      larger = in_use_[word];
    }
    return heads_[word * 64 + lowest_bit(larger)];
  }

  void insert(block_records& blocks, block_id id) {
    block& added = blocks[id];
    const unsigned list = list_for(added.size);
    block_id previous = 0;
    block_id next = heads_[list];
    if (added.size >= ordered_from) {
      for (unsigned left = ordered_front; left != 0 && next != 0; --left) {
        const block& other = blocks[next];
        if (other.size != added.size ? other.size > added.size : other.address > added.address)
          break;
        previous = next;
        next = other.next;
      }
    }
    added.previous = previous;
    added.next = next;
    blocks[next].previous = id;
    (previous != 0 ? blocks[previous].next : heads_[list]) = id;
    in_use_[list / 64] |= std::uint64_t{1} << (list % 64);
    words_in_use_ |= std::uint64_t{1} << (list / 64);
  }

  void remove(block_records& blocks, block_id id) {
    const block& gone = blocks[id];
    blocks[gone.next].previous = gone.previous;
    if (gone.previous != 0) {
      blocks[gone.previous].next = gone.next;
      return;
    }
    const unsigned list = list_for(gone.size);
    heads_[list] = gone.next;
    in_use_[list / 64] &= ~(std::uint64_t{gone.next == 0} << (list % 64));
    words_in_use_ &= ~(std::uint64_t{in_use_[list / 64] == 0} << (list / 64));
  }

  /// Gives a listed block new bounds.
  void resize(block_records& blocks, block_id id, std::uintptr_t address, std::size_t size) {
    block& changed = blocks[id];
    const bool stays =
        (changed.previous | changed.next) == 0 && list_for(size) == list_for(changed.size);
    if (!stays) remove(blocks, id);
    changed.address = address;
    changed.size = size;
    if (!stays) insert(blocks, id);
  }

  /// Calls `visit(id)`, from the largest class down to that of `least`, while it returns true.
  /// It may remove the block that it is given, and no other.
  template <class Visit>
  void for_each(const block_records& blocks, std::size_t least, Visit visit) const {
    for (unsigned list = list_count, last = list_for(least); list-- > last;) {
      for (block_id id = heads_[list], next = 0; id != 0; id = next) {
        next = blocks[id].next;
        if (!visit(id)) return;
      }
    }
  }

  /// Some block, or 0.
  [[nodiscard]] block_id any() const {
    if (empty()) return 0;
    const unsigned word = lowest_bit(words_in_use_);
    return heads_[word * 64 + lowest_bit(in_use_[word])];
  }

 private:
  static constexpr std::size_t ordered_from = std::size_t{1} << 20U;
  static constexpr unsigned ordered_front = 8;
  static constexpr unsigned list_count = 27 * 64;  ///< Enough for any 64-bit size.

  /// Steps of 64 bytes up to 4 KiB, and then 32 steps to each doubling.
  static unsigned list_for(std::size_t size) {
    const std::uint64_t units = size / 64;
    const unsigned shift = highest_bit(units | 32U) - 5;
    return shift * 32 + static_cast<unsigned>(units >> shift);
  }

  std::uint64_t words_in_use_ = 0;
  std::uint64_t in_use_[list_count / 64] = {};
  block_id heads_[list_count] = {};
};

}  // namespace detail
REINS_NAMESPACE_END
