// One item of work that touches no shared memory.
#pragma once

#include <chrono>

namespace support {

inline void stay_busy(std::chrono::microseconds length = std::chrono::microseconds(300)) {
  const auto end = std::chrono::steady_clock::now() + length;
  while (std::chrono::steady_clock::now() < end) {
  }
}

}  // namespace support
