// The free blocks of one stream, and how far that stream's work is known to have come.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../driver/cuda_abi.hpp"
#include "../os/threads.hpp"
#include "heap.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A stream's handle, or one of these.
using stream_key = std::uintptr_t;
inline constexpr stream_key default_stream_key = 0;
inline constexpr stream_key host_key = 1;
inline constexpr stream_key unknown_key = 2;

inline stream_key key_of(CUstream_st* stream) {
  const std::uintptr_t handle = address_of(stream);
  if (handle > cu::per_thread_stream) return handle;
  if (handle != cu::per_thread_stream) return default_stream_key;
  // That handle is another stream on each thread. No real handle is odd.
  thread_local const stream_key own = this_thread_stamp() * 4 + 3;
  return own;
}

struct lane : heap_lane {
  stream_key key = unknown_key;
  std::uint32_t graph = 0;  ///< Unless it is 0, the blocks are kept for graphs, from this one on.
  std::uint32_t watch = 0;  ///< How many more frees record an event.
  std::size_t in_use = 0;   ///< Blocks that will come back to it.
  std::uint64_t frees = 0;
  std::uint64_t marked = 0;    ///< How many of the frees `event` follows.
  std::uint64_t finished = 0;  ///< How many of them no work can touch any more.
  std::uint32_t watch_length = 0;
  std::uint32_t last_graph = 0;  ///< The newest that uses one of its blocks.
  CUevent_st* event = nullptr;

  [[nodiscard]] bool is_settled() const { return finished == frees || (key == host_key); }
  [[nodiscard]] bool has_spare() const { return graph == 0 && !free.empty(); }
};

}  // namespace detail
REINS_NAMESPACE_END
