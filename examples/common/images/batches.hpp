// Shuffled batches that depend on the seed and the step alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "common/images/loader.hpp"

namespace examples::images {

struct batch_plan {
  std::uint32_t seed = 1;
  std::size_t batch = 64;       ///< From 1 to the number of images. An epoch drops the remainder.
  std::int64_t first_step = 0;  ///< Counted from the first epoch's start.
  std::int64_t end_step = 0;
  int threads = 0;  ///< The pool's size, or 0 for the thread budget in force.
};

enum class loading {
  serial,     ///< On the calling thread, when asked for. There is no pool.
  on_demand,  ///< On a pool, when asked for.
  ahead,      ///< On a pool, while the caller works on an earlier batch.
};

/// A bad image is replaced by another, chosen from the seed, the epoch and the position. Batches
/// therefore keep their size, and do not depend on the threads, the cache or a resume.
class batches {
 public:
  /// `images` must outlive this object, and have at least one good image.
  batches(loader& images, const batch_plan& plan, loading how);
  batches(const batches&) = delete;
  batches& operator=(const batches&) = delete;
  ~batches();

  /// The next batch, image by image, aligned like a LibTorch tensor and valid until the next call.
  /// Empty after the last step.
  [[nodiscard]] std::span<float> next();

 private:
  class state;
  std::unique_ptr<state> state_;
};

/// Loads every image, to find the bad ones.
void check_images(loader& images, loading how);

}  // namespace examples::images
