// An allocator under test. Each is reached by the same virtual calls, so none is inlined into the
// replay.
#pragma once

#include <cstddef>
#include <memory>

struct CUstream_st;  // NOLINT(readability-identifier-naming): the driver's handle

namespace bench {

class contender {
 public:
  contender() = default;
  contender(const contender&) = delete;
  contender& operator=(const contender&) = delete;

  /// Returns all its memory to the driver.
  virtual ~contender() = default;

  /// Null if it is out of memory.
  virtual void* allocate(std::size_t bytes, CUstream_st* stream) = 0;

  /// `crosses` says that the block was taken on another stream.
  virtual void deallocate(void* block, std::size_t bytes, CUstream_st* stream, bool crosses) = 0;
};

struct terms {
  std::size_t device_bytes;
  std::size_t limit;  ///< 0 for none.
  bool slab;          ///< It takes its whole limit at once. Not every contender can.
};

/// A program links one file of contenders/, which defines this.
std::unique_ptr<contender> make_contender(const terms& given);

}  // namespace bench
