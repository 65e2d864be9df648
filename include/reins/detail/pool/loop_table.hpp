// The slots in which a pool's loops run.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "../os/bits.hpp"
#include "loop.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Allocated once, so that no loop allocates. The lowest free slot is taken, which keeps short the
/// part that idle workers watch.
class loop_table {
 public:
  using slot = loop_slot;

  /// More than `lanes` threads can work on a loop: they then share lanes.
  loop_table(unsigned lanes, const wait_setting& wait)
      : slots_(8 * lanes < most_slots ? 8 * lanes : most_slots), lanes_(slots_.size() * lanes) {
    for (std::size_t i = 0; i < slots_.size(); ++i)
      slots_[i].equip(&lanes_[i * lanes], lanes, wait);
  }

  /// Null if all are in use, when there is no lack of parallel work.
  slot* take() {
    std::uint64_t taken = taken_.load(std::memory_order_relaxed);
    unsigned index = 0;
    do {
      index = ~taken == 0 ? most_slots : lowest_bit(~taken);
      if (index >= slots_.size()) return nullptr;
    } while (!taken_.compare_exchange_weak(taken, taken | (std::uint64_t{1} << index)));
    for (unsigned used = used_.load(); used <= index;) used_.compare_exchange_weak(used, index + 1);
    return &slots_[index];
  }

  void give_back(const slot& done) { taken_.fetch_and(~bit_of(done)); }

  [[nodiscard]] std::uint64_t bit_of(const slot& own) const {
    return std::uint64_t{1} << static_cast<unsigned>(&own - slots_.data());
  }

  /// A loop that can use another thread: any, or with `whole`, one that is part of it.
  slot* find(const lineage* whole) {
    for (unsigned i = 0, used = used_.load(); i < used; ++i) {
      slot& each = slots_[i];
      if (each.vacancies() != 0 && (!whole || each.within().is_part_of(*whole))) return &each;
    }
    return nullptr;
  }

  [[nodiscard]] std::size_t vacancies() const {
    std::size_t sum = 0;
    for (unsigned i = 0, used = used_.load(); i < used; ++i) sum += slots_[i].vacancies();
    return sum;
  }

 private:
  static constexpr unsigned most_slots = 64;  ///< The bits of a word.

  std::vector<slot> slots_;
  std::vector<slot::lane> lanes_;
  std::atomic<unsigned> used_{0};  ///< No slot from here on has ever been taken.
  alignas(cache_line) std::atomic<std::uint64_t> taken_{0};
};

}  // namespace detail
REINS_NAMESPACE_END
