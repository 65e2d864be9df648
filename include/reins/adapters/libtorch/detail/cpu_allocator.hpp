// The allocator that LibTorch calls for CPU tensors under cpu_memory.
#pragma once

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <c10/util/Exception.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "../../../detail/os/fork.hpp"
#include "../../../detail/os/shared_library.hpp"
#include "tensor_arena.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Serves from the newest arena that has not ended, and with none from the allocator that it
/// replaced. It is never destroyed: a storage keeps a pointer to it, for resizing. Thread-safe.
///
/// oneDNN frees a block through whichever allocator is installed by then. So this one passes on the
/// blocks that are not its own, and stays installed until the last of its own is freed.
class cpu_allocator final : public c10::Allocator {
  static_assert(arena<host_memory>::least_alignment % c10::gAlignment == 0);

 public:
  /// Null if LibTorch has another. Asking LibTorch makes shared objects agree on one.
  static cpu_allocator* installed() { return dynamic_cast<cpu_allocator*>(c10::GetCPUAllocator()); }

  /// The one that is installed, or else this shared object's.
  static cpu_allocator& get() {
    // The code of the allocator and of its arenas must outlive a plug-in that made them.
    static const char in_this_object = 0;
    keep_loaded(&in_this_object);
    cpu_allocator* const found = installed();
    return found != nullptr ? *found : own();
  }

  /// Installs this allocator, and serves from `added` until end() is called for it. LibTorch
  /// ignores that where it has an allocator of a higher priority.
  void begin(std::unique_ptr<tensor_arena> added) {
    const std::scoped_lock guard(lock_);
    arenas_.push_back(std::move(added));
    serving_ = arenas_.back().get();
    if (c10::GetCPUAllocator() == this) return;
    previous_ = c10::GetCPUAllocator();
    c10::SetCPUAllocator(this);
  }

  void end(const tensor_arena* which) noexcept {
    const std::scoped_lock guard(lock_);
    std::size_t place = 0;
    serving_ = nullptr;
    for (std::size_t i = 0; i < arenas_.size(); ++i) {
      if (arenas_[i].get() == which) arenas_[place = i]->ended = true;
      if (!arenas_[i]->ended) serving_ = arenas_[i].get();
    }
    wind_down(place);
  }

  /// Returns `work(tensor_arena&)` for the arena that new tensors come from, if there is one.
  template <class Work>
  static auto with_serving(Work work)
      -> std::optional<decltype(work(std::declval<tensor_arena&>()))> {
    cpu_allocator* const found = installed();
    if (found == nullptr) return std::nullopt;
    const std::scoped_lock guard(found->lock_);
    if (found->serving_ == nullptr) return std::nullopt;
    return work(*found->serving_);
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    // As LibTorch's own does: an empty tensor's data is null.
    if (bytes == 0) return {nullptr, nullptr, deleter_, c10::DeviceType::CPU};
    void* const block = take(bytes);
    if (block == nullptr) return pass_on([bytes](auto& next) { return next.allocate(bytes); });
    c10::DataPtr owner(block, block, deleter_, c10::DeviceType::CPU);
    c10::profiledCPUMemoryReporter().New(block, bytes);
    return owner;
  }

  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return deleter_; }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  cpu_allocator() {
    around_every_fork([] { own().lock_.lock(); }, [] { own().lock_.unlock(); });
  }

  static cpu_allocator& own() {
    static auto* const made = new cpu_allocator;
    return *made;
  }

  /// Null if no arena serves.
  void* take(std::size_t bytes) {
    try {
      const std::scoped_lock guard(lock_);
      if (serving_ == nullptr) return nullptr;
      return serving_->with([bytes](auto& arena) { return arena.allocate(bytes); });
    } catch (const out_of_memory& error) {
      c10::profiledCPUMemoryReporter().OutOfMemory(bytes);
      C10_THROW_ERROR(OutOfMemoryError, error.what());
    }
  }

  void free_block(void* block) {
    if (block == nullptr) return;
    // The profiler runs outside the lock, and must hear of a block before it can be reused.
    if ((c10::memoryProfilingEnabled() || FLAGS_caffe2_report_cpu_memory_usage) && owns(block)) {
      c10::profiledCPUMemoryReporter().Delete(block);
    }
    if (!give_back(block)) pass_on([block](auto& next) { next.raw_deallocate(block); });
  }

  bool owns(const void* block) {
    const std::scoped_lock guard(lock_);
    return place_of(block) < arenas_.size();
  }

  bool give_back(void* block) {
    const std::scoped_lock guard(lock_);
    const std::size_t place = place_of(block);
    if (place == arenas_.size()) return false;
    arenas_[place]->with([block](auto& arena) { arena.deallocate(block); });
    if (arenas_[place]->ended) wind_down(place);
    return true;
  }

  [[nodiscard]] std::size_t place_of(const void* block) const {
    std::size_t place = 0;
    while (place < arenas_.size() && !arenas_[place]->owns(block)) ++place;
    return place;
  }

  /// Nothing will reuse the free memory of an arena that has ended.
  void wind_down(std::size_t place) noexcept {
    if (arenas_[place]->stats().live_blocks > 0) {
      try_twice([&] { arenas_[place]->with([](auto& arena) { return arena.trim(); }); });
      return;
    }
    arenas_.erase(arenas_.begin() + static_cast<std::ptrdiff_t>(place));
    if (arenas_.empty() && c10::GetCPUAllocator() == this) c10::SetCPUAllocator(previous_);
  }

  /// The allocator that this one replaced may itself wrap this one. LibTorch's own ends the circle.
  template <class Call>
  std::invoke_result_t<Call, c10::Allocator&> pass_on(Call call) {
    static thread_local int depth = 0;
    struct level {
      int& count;
      ~level() { --count; }
    } const leave_at_exit{++depth};
    return call(depth > 1 ? *c10::GetDefaultCPUAllocator() : *previous_.load());
  }

  thread_safe lock_;
  std::vector<std::unique_ptr<tensor_arena>> arenas_;  ///< The oldest first.
  tensor_arena* serving_ = nullptr;
  std::atomic<c10::Allocator*> previous_{nullptr};
  /// A member, since another shared object's copy of this code would name another own().
  c10::DeleterFnPtr deleter_ = [](void* block) { own().free_block(block); };
};

}  // namespace detail
REINS_NAMESPACE_END
