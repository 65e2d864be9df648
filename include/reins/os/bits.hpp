// Finding bits, and the hints for a compiler that have no standard spelling.
#pragma once

#include "platform.hpp"

#include <cstdint>

/// Keeps a rare path out of its caller's body.
#define REINS_COLD __attribute__((noinline, cold))

REINS_NAMESPACE_BEGIN
namespace detail {

/// The place of a set bit, from 0. `word` is not 0.
inline unsigned lowest_bit(std::uint64_t word) {
  return static_cast<unsigned>(__builtin_ctzll(word));
}

inline unsigned highest_bit(std::uint64_t word) {
  return 63U ^ static_cast<unsigned>(__builtin_clzll(word));
}

}  // namespace detail
REINS_NAMESPACE_END
