// An arena's numbers, and the error that carries them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <stdexcept>
#include <string>

#include "../core/config.hpp"

REINS_NAMESPACE_BEGIN

/// In bytes, unless it is a count.
struct arena_stats {
  std::size_t live = 0;      ///< As asked for, before rounding.
  std::size_t reserved = 0;  ///< Held from the device or the system, in use or not.
  std::size_t peak_live = 0;
  std::size_t peak_reserved = 0;
  std::size_t limit = 0;        ///< In whole granules. `reserved` never passes it.
  std::size_t granule = 0;      ///< The unit in which memory is taken and given back.
  std::size_t bookkeeping = 0;  ///< The arena's own records, on the host's heap.
  std::size_t live_blocks = 0;
  std::uint64_t allocations = 0;  ///< How many have succeeded.
  std::uint64_t failures = 0;     ///< How often memory ran out, whether or not a hook then helped.
  std::uint64_t moved = 0;        ///< Free memory that was mapped elsewhere. Each move is slow.
  std::uint64_t bad_frees = 0;    ///< How many double or foreign frees were ignored.
};

/// The message gives the numbers and the way out. The arena and its blocks are as they were.
class out_of_memory : public std::bad_alloc {
 public:
  out_of_memory(const std::string& cause, std::size_t requested, const arena_stats& stats)
      : message_("reins: " + cause), requested_(requested), stats_(stats) {}

  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }
  [[nodiscard]] std::size_t requested() const noexcept { return requested_; }
  [[nodiscard]] const arena_stats& stats() const noexcept { return stats_; }

 private:
  std::runtime_error message_;  ///< A text whose copy cannot throw.
  std::size_t requested_;
  arena_stats stats_;
};

REINS_NAMESPACE_END
