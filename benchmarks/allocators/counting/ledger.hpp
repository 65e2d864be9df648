// What the counting stand-in has seen. It hands out addresses with no memory behind them, completes
// all stream work at once, and serves one thread.
#pragma once

#include <cstdint>

namespace counting {

struct ledger {
  std::uint64_t capacity = 0;  ///< The device's size. A request beyond it fails.
  std::uint64_t held = 0;
  std::uint64_t peak = 0;
  std::uint64_t calls = 0;
  /// Those that take, map, unmap or return memory or addresses.
  std::uint64_t memory_calls = 0;
};

extern ledger seen;

/// Starts again with an empty device, so that the same requests get the same addresses.
void reset(std::uint64_t capacity);

/// For calls that succeed and do nothing else. Returns CUDA's code for success.
template <class Result>
Result counted() {
  ++seen.calls;
  return Result{};
}

}  // namespace counting
