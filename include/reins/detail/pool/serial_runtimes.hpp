// Makes OpenMP and BLAS serial on the threads of a pool, which are the parallelism already.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "../os/fork.hpp"
#include "../os/libraries.hpp"
#include "../runtimes/discovery.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The loaded runtimes. The list only grows, so it is read without a lock.
class serial_runtimes {
 public:
  static constexpr std::size_t capacity = 32;

  /// A fork that has begun does not see handlers that come later, so the barrier's come now.
  serial_runtimes() {
    fork_barrier::unless_forking([] {});
  }

  /// Takes in the libraries that were loaded since. It may wait for the loader's lock, so a worker
  /// never calls it: a plug-in's initialiser holds that lock, and may be waiting for the worker.
  void refresh() {
    fork_barrier::unless_forking([this] {
      const std::uint64_t loads = count_loads_();
      if (loads != scanned_.load(std::memory_order_acquire)) scan(loads);
    });
  }

  [[nodiscard]] std::size_t size() const { return size_.load(std::memory_order_acquire); }

  /// Writes a value for leave() to `saved` for each runtime, and returns their number.
  std::size_t enter(reach extent, int* saved) const {
    const std::size_t count = size();
    for (std::size_t i = 0; i < count; ++i) entries_[i].found->meet_this_thread();
    for (std::size_t i = 0; i < count; ++i) saved[i] = entries_[i].found->enter_serial(extent);
    return count;
  }

  void leave(const int* saved, std::size_t count) const {
    for (; count > 0; --count) {
      if (saved[count - 1] != 1) entries_[count - 1].found->leave_serial(saved[count - 1]);
    }
  }

 private:
  struct entry {
    std::unique_ptr<runtime> found;
    std::size_t row = 0;
  };

  void scan(std::uint64_t loads) {
    auto found = find_runtimes({{}, environment::current()});
    const std::scoped_lock lock(growing_);
    std::size_t count = size();
    for (found_runtime& each : found) {
      if (each.must_not_start != nullptr || count == capacity || knows(each, count)) continue;
      entries_[count++] = {std::move(each.runtime), each.row};
    }
    size_.store(count, std::memory_order_release);
    scanned_.store(loads, std::memory_order_release);
  }

  [[nodiscard]] bool knows(const found_runtime& other, std::size_t count) const {
    for (std::size_t i = 0; i < count; ++i) {
      if (other.is(*entries_[i].found, entries_[i].row)) return true;
    }
    return false;
  }

  /// The maker's own, since on Windows each DLL counts by itself.
  std::uint64_t (*count_loads_)() = &libraries_ever_loaded;
  std::atomic<std::uint64_t> scanned_{0};
  std::atomic<std::size_t> size_{0};
  entry entries_[capacity];
  std::mutex growing_;
};

}  // namespace detail
REINS_NAMESPACE_END
