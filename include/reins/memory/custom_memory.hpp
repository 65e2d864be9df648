// How to run an arena on memory of your own, such as a shared segment or a NUMA node's memory.
// Write a movable type with these four functions, and name it as the arena's back end:
//
//   struct my_memory {
//     // Completes "out of memory on ...".
//     std::string name() const;
//     // The bytes that there are in all. memory_limit::fraction is a fraction of this.
//     std::uint64_t total() const;
//     // A new chunk, aligned to 64 bytes, that the host can read and write. Null if none is left.
//     void* take(std::size_t bytes);
//     // Frees a chunk from take(). `bytes` is the size that was asked for.
//     void give_back(void* chunk, std::size_t bytes);
//   };
//
//   reins::arena<my_memory> arena{my_memory{}, reins::memory_limit::fraction(0.5)};
//
// The arena calls them under its lock, and splits the chunks into blocks itself. To add a back end
// to the library instead, such as one that maps memory or has streams, see
// detail/arena/backend.hpp.
#pragma once

#include "../detail/arena/backends/custom.hpp"
