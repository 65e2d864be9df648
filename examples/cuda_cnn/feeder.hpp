// Prepares batches on a second stream, while the compute stream works on earlier ones.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <reins/gpu.hpp>
#include <reins/memory.hpp>
#include <vector>

#include "cuda_cnn/device.hpp"
#include "cuda_cnn/kernels.hpp"
#include "cuda_cnn/network.hpp"

namespace cuda_cnn {

/// The images stay in pinned memory as bytes, and the gather kernel reads them directly. The CPU
/// therefore copies no pixels, and the GPU holds only a few batches.
class feeder {
 public:
  /// How many steps the host may be ahead of the GPU.
  static constexpr std::size_t depth = 4;

  template <class Arena, class PinnedArena>
  feeder(device& gpu, Arena& arena, PinnedArena& pinned, const std::vector<std::uint8_t>& pixels,
         extent image, volume shape)
      : gpu_{gpu},
        image_{image},
        shape_{shape},
        pixels_{pinned, pixels.size()},
        picks_{pinned, shape.count} {
    std::copy(pixels.begin(), pixels.end(), pixels_.begin());
    for (slot& each : slots_) {
      each.data = {{arena, shape.size(), gpu.compute()}, {arena, shape.count, gpu.compute()}};
    }
  }

  [[nodiscard]] static std::size_t bytes_needed(volume shape) {
    return depth * (shape.size() * sizeof(float) + static_cast<std::size_t>(shape.count));
  }

  /// Which of the `depth` batches is the current one.
  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] batch& current() { return slots_[position_].data; }

  /// Queues the batch of `choose(0)`, `choose(1)` and so on. Work that is queued in the compute
  /// stream from now until the next call may use it.
  template <class Choose>
  batch& next(Choose choose) {
    slots_[position_].used.record(gpu_.compute());
    position_ = (position_ + 1) % depth;
    slot& free = slots_[position_];

    // The host's only wait in a step. It covers the step that last used this slot, and the previous
    // gather, which still reads `picks_`.
    free.used.hold_back(gpu_.feed());
    reins::wait_for_stream(gpu_.feed());

    for (std::size_t i = 0; i < picks_.size(); ++i) picks_[i] = choose(i);
    check(gather(gpu_.feed(), pixels_.data(), image_, picks_.data(), shape_,
                 free.data.images.data(), free.data.labels.data()),
          "the kernel gather");
    free.filled.record(gpu_.feed());
    free.filled.hold_back(gpu_.compute());
    return free.data;
  }

 private:
  struct slot {
    batch data;
    event filled;
    event used;
  };

  device& gpu_;
  extent image_;
  volume shape_;
  reins::buffer<std::uint8_t> pixels_;
  reins::buffer<pick> picks_;
  std::array<slot, depth> slots_;
  std::size_t position_ = 0;
};

}  // namespace cuda_cnn
