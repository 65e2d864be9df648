// Finding bits, and the hints for a compiler that have no standard spelling.
#pragma once

#include "platform.hpp"

#ifdef _MSC_VER
#include <intrin.h>
#endif

#include <cstdint>

/// Keeps a rare path out of its caller's body.
#ifdef _MSC_VER
#define REINS_COLD __declspec(noinline)
#else
#define REINS_COLD __attribute__((noinline, cold))
#endif

REINS_NAMESPACE_BEGIN
namespace detail {

/// The place of a set bit, from 0. `word` is not 0.
inline unsigned lowest_bit(std::uint64_t word) {
#ifdef _MSC_VER
  unsigned long place = 0;
  _BitScanForward64(&place, word);
  return place;
#else
  return static_cast<unsigned>(__builtin_ctzll(word));
#endif
}

inline unsigned highest_bit(std::uint64_t word) {
#ifdef _MSC_VER
  unsigned long place = 0;
  _BitScanReverse64(&place, word);
  return place;
#else
  return 63U ^ static_cast<unsigned>(__builtin_clzll(word));
#endif
}

}  // namespace detail
REINS_NAMESPACE_END
