// The two ways to put memory behind a heap share this interface.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend.hpp"
#include "budget.hpp"
#include "heap.hpp"
#include "stream_free_lists.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct block_request {
  std::size_t size;  ///< After rounding.
  std::size_t alignment;
  std::size_t slack;  ///< The most that aligning a free block's start can cost.
  CUstream_st* stream;
};

/// What a store works on.
struct arena_parts {
  memory_source& source;
  quota& allowed;
  heap& blocks;
  lane_set& lanes;
};

class store : public immovable {
 public:
  [[nodiscard]] virtual std::size_t held() const = 0;
  [[nodiscard]] virtual std::size_t footprint() const = 0;

  /// Takes `bytes` now, for `lane`. False if the device does not have them.
  [[nodiscard]] virtual bool fill(lane& lane, std::size_t bytes) = 0;

  /// A place in `lane` that has memory, or none, and then `shortage` says why. With `may_wait`, it
  /// waits for the lane's work where that lets it use free memory from elsewhere in the lane.
  [[nodiscard]] virtual placement grow(lane& lane, const block_request& request, bool may_wait) = 0;

  /// The last resort without a wait: any place in `lane` that has memory already, or none.
  [[nodiscard]] virtual placement find_held(const lane& lane,
                                            const block_request& request) const = 0;

  /// Gives back free memory of a settled lane, until only `keep` bytes are held.
  virtual void trim(lane& lane, std::size_t keep) = 0;

  detail::shortage shortage = shortage::limit;
  std::size_t peak = 0;
  std::uint64_t moved = 0;

 protected:
  void note_peak() { peak = held() > peak ? held() : peak; }
};

}  // namespace detail
REINS_NAMESPACE_END
