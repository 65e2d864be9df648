// The records of an arena's blocks. They live on the host, outside the memory that they describe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <vector>

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// An index into block_records. Record 0 stands for none, and may be written to.
using block_id = std::uint32_t;
using lane_id = std::uint16_t;

enum class block_state : std::uint8_t {
  live,
  free,
  waiting,  ///< Freed, but another stream's work may still touch it.
};

struct block {
  std::uintptr_t address = 0;
  std::size_t size = 0;
  block_id before = 0;  ///< The neighbours in memory.
  block_id after = 0;
  block_id previous = 0;    ///< In a free list.
  block_id next = 0;        ///< In a free list, the table of live blocks, or the unused records.
  std::uint16_t holds = 0;  ///< How many events it must outlast.
  lane_id lane = 0;
  std::uint16_t padding = 0;  ///< What rounding added to the request.
  block_state state = block_state::live;

  [[nodiscard]] std::uintptr_t end() const { return address + size; }
  [[nodiscard]] bool is_whole_region() const { return before == 0 && after == 0; }
};

/// `unit` is a power of two.
constexpr std::uintptr_t round_up(std::uintptr_t value, std::size_t unit) {
  return (value + unit - 1) & ~std::uintptr_t{unit - 1};
}

constexpr std::uintptr_t round_down(std::uintptr_t value, std::size_t unit) {
  return value & ~std::uintptr_t{unit - 1};
}

inline std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

inline void* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): as drivers give it
}

class block_records {
 public:
  [[nodiscard]] block& operator[](block_id id) { return records_[id]; }
  [[nodiscard]] const block& operator[](block_id id) const { return records_[id]; }

  /// Whether take() can be called.
  [[nodiscard]] bool has_unused() const { return unused_ != 0; }

  /// Makes sure that take() can be called twice. It invalidates references.
  void prepare() {
    while (unused_ == 0 || records_[unused_].next == 0) {
      if (records_.size() >= (std::numeric_limits<block_id>::max)()) throw std::bad_alloc();
      records_.emplace_back();
      give_back(static_cast<block_id>(records_.size() - 1));
    }
  }

  [[nodiscard]] block_id take() {
    const block_id id = unused_;
    unused_ = records_[id].next;
    return id;
  }

  void give_back(block_id id) {
    records_[id].next = unused_;
    unused_ = id;
  }

  [[nodiscard]] std::size_t footprint() const { return records_.capacity() * sizeof(block); }

 private:
  std::vector<block> records_ = std::vector<block>(1);
  block_id unused_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
