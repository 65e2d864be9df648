// Resized images, kept for later epochs.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace examples::images {

/// Keeps as many of the first images as fit, and never evicts. Every epoch reads each image once in
/// a new order, so no other policy would hit more often. Thread-safe.
class cache {
 public:
  /// Memory is touched only as images are stored. `limit` covers the bookkeeping too.
  cache(std::size_t images, std::size_t image_bytes, std::uint64_t limit)
      : image_bytes_{image_bytes},
        states_(std::min<std::uint64_t>(images, limit / (image_bytes + sizeof(state)))),
        bytes_{std::make_unique_for_overwrite<std::uint8_t[]>(states_.size() * image_bytes)} {}

  /// The number of images that fit.
  [[nodiscard]] std::size_t capacity() const { return states_.size(); }

  /// Empty if the image is not cached.
  [[nodiscard]] std::span<const std::uint8_t> find(std::size_t index) const {
    if (index >= capacity() || states_[index].load(std::memory_order_acquire) != state::ready) {
      return {};
    }
    return {slot(index), image_bytes_};
  }

  /// Calls `write` with the image's slot, or with null if it has none or another thread is filling
  /// it.
  template <class Write>
  void store(std::size_t index, Write write) {
    state expected = state::empty;
    const bool ours =
        index < capacity() && states_[index].compare_exchange_strong(expected, state::claimed);
    write(ours ? slot(index) : nullptr);
    if (ours) states_[index].store(state::ready, std::memory_order_release);
  }

 private:
  enum class state : std::uint8_t { empty, claimed, ready };

  [[nodiscard]] std::uint8_t* slot(std::size_t index) const {
    return bytes_.get() + index * image_bytes_;
  }

  std::size_t image_bytes_;
  std::vector<std::atomic<state>> states_;
  std::unique_ptr<std::uint8_t[]> bytes_;
};

}  // namespace examples::images
