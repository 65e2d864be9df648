// The one loop that drives every allocator, on the counting stand-in and on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "contender.hpp"

namespace bench {

/// As trace.py packs it.
struct operation {
  std::uint64_t bytes;
  std::uint32_t slot;    ///< Where the block's address is kept while it lives.
  std::uint16_t stream;  ///< 0 is the default stream.
  bool frees;
  bool crosses;
};
static_assert(sizeof(operation) == 16);

class replay {
 public:
  /// Reads a packed trace, and makes each stream but the default one with `make_stream`.
  replay(const std::string& file, CUstream_st* (*make_stream)());

  [[nodiscard]] std::size_t size() const { return operations_.size(); }

  /// Runs the operations in [from, to). False if the allocator ran out of memory.
  bool run(contender& allocator, std::size_t from, std::size_t to);

  /// Frees the blocks that a run has left.
  void drain(contender& allocator);

 private:
  std::vector<operation> operations_;
  std::vector<CUstream_st*> streams_{nullptr};
  std::vector<void*> blocks_;
  std::size_t reached_ = 0;
};

/// glibc's locks skip their atomic instructions until a process has had a second thread.
void leave_single_threaded_mode();

}  // namespace bench
