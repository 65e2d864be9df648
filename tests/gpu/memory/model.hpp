// A program that uses an arena correctly, and notes each sign that the arena did not.
//
// Each block is filled with a tag of its own as soon as it is allocated. Just before it is freed, a
// stream is asked to copy samples of it, late. If the arena gives the block away too soon, a sample
// has another tag; if it unmaps it too soon, the stand-in faults.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gpu/memory/gpu.hpp"
#include "support/any_arena.hpp"

namespace support {

/// `id` tells apart streams that share a handle, as threads' own default streams do.
struct named_stream {
  CUstream handle = nullptr;
  int id = 0;
};

struct tagged_block {
  void* start = nullptr;
  std::size_t bytes = 0;
  unsigned tag = 0;
  int stream_id = 0;
  CUevent filled = nullptr;
};

/// How the arena learns of the last stream that reads a block.
enum class telling {
  by_free,
  by_used_on,  ///< Or not at all, if it is the block's own.
};

/// Thread-safe. Each thread needs GPU 0's context, and there is one arena in the process.
class model {
 public:
  /// Makes one call to the arena.
  using caller = std::function<void(const std::function<void()>&)>;

  model(any_arena& arena, backend kind, const work_kernel& kernel, caller call = nullptr);

  /// No value if memory ran out.
  std::optional<tagged_block> allocate(std::size_t bytes, std::size_t alignment, named_stream on);
  void read_and_free(const tagged_block&, named_stream on, telling,
                     std::chrono::microseconds delay);

  /// For a stream that is being captured: a block that the graph fills and reads at each launch.
  void use_scratch(std::size_t bytes, CUstream on, std::chrono::microseconds delay);

  /// Waits for all work, and gives what went wrong, or "". Every block has been freed, and every
  /// graph has been launched.
  [[nodiscard]] std::string verdict();

 private:
  struct sample {
    unsigned tag;
    unsigned seen;
  };

  std::optional<tagged_block> take(std::size_t bytes, std::size_t alignment, CUstream on);
  void read(const tagged_block&, CUstream on, std::chrono::microseconds delay);
  void forget(const tagged_block&);
  void expect(bool holds, const std::string& otherwise);

  any_arena& arena_;
  backend kind_;
  const work_kernel& kernel_;
  caller call_;
  std::recursive_mutex mutex_;
  std::map<CUdeviceptr, std::size_t> live_;
  std::deque<sample> samples_;
  unsigned tags_ = 0;
  std::string problem_;
};

}  // namespace support
