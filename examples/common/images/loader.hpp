// Loads one image into its place in a batch, from the cache or through the decoder.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/images/cache.hpp"
#include "common/images/image.hpp"
#include "common/images/source.hpp"

namespace examples::images {

/// Thread-safe.
class loader {
 public:
  loader(std::unique_ptr<source> from, const request& asked, std::uint64_t cache_bytes);

  [[nodiscard]] const source& images() const { return *source_; }
  [[nodiscard]] std::size_t size() const { return source_->size(); }
  [[nodiscard]] const shape& wanted() const { return request_.wanted; }
  /// False if the source already has the wanted shape and layout, so that loading is only a copy.
  [[nodiscard]] bool transforms() const { return transforms_; }
  [[nodiscard]] std::size_t cache_capacity() const { return cache_.capacity(); }

  /// Writes `wanted().values()` floats, the same with or without the cache. False for a bad image.
  [[nodiscard]] bool load(std::size_t index, float* out);

  /// Throws if every image is bad. Stops decoding at the first good one.
  void require_a_good_image();

  /// The number of bad images found so far.
  [[nodiscard]] std::size_t skipped() const { return skipped_; }
  /// A message such as "NAME is cut off" for each bad image found since the last call.
  [[nodiscard]] std::vector<std::string> take_faults();

 private:
  void skip(std::size_t index, const bad_image& fault);

  std::unique_ptr<source> source_;
  request request_;
  bool transforms_;
  cache cache_;
  std::vector<std::atomic<bool>> bad_;
  std::atomic<std::size_t> skipped_ = 0;
  std::mutex mutex_;
  std::string first_fault_;
  std::vector<std::string> faults_;
};

}  // namespace examples::images
