// A range of a GPU's addresses, through the driver's virtual memory management.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "../backend.hpp"
#include "cuda_sync.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline cu::allocation_properties granule_properties(cu::device device) {
  return {cu::allocation_pinned, 0, {cu::location_device, device}, nullptr, {}};
}

/// Part of a mapping cannot be unmapped, so each granule has a handle of its own.
class cuda_range final : public address_range {
 public:
  cuda_range(const cuda_order& gpu, std::size_t bytes, std::size_t granule)
      : gpu_(gpu), driver_(gpu.primary().driver()), bytes_(bytes), granule_(granule) {
    const cu::result code = gpu.attempt(
        [&](auto& driver) { return driver.address_reserve(&base_, bytes, granule, 0, 0); });
    if (code != cu::out_of_memory) check(driver_, code, "reserve the GPU's addresses");
    if (code != cu::success) base_ = 0;
  }

  ~cuda_range() override {
    if (base_ == 0) return;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (places_[i] != place::empty) try_twice([&] { detach(i); });
    }
    for (const cu::memory_handle each : spare_) try_twice([&] { release(each); });
    try_twice([&] {
      gpu_.give_up("free the GPU's addresses",
                   [&](auto& driver) { return driver.address_free(base_, bytes_); });
    });
  }

  /// 0 if there were not so many addresses.
  [[nodiscard]] std::uintptr_t base() const override { return base_; }
  [[nodiscard]] std::size_t spare() const override { return spare_.size(); }
  [[nodiscard]] std::size_t stuck() const override { return stuck_; }

  [[nodiscard]] std::size_t footprint() const override {
    return places_.capacity() +
           (handles_.capacity() + spare_.capacity()) * sizeof(cu::memory_handle);
  }

  [[nodiscard]] std::size_t obtainable(std::size_t count) const override {
    constexpr std::size_t few = 16;  // Cheaper to try than to ask.
    if (count <= few) return count;
    std::size_t free = 0;
    std::size_t total = 0;
    gpu_.perform("read the GPU's memory",
                 [&](auto& driver) { return driver.memory_info(&free, &total); });
    return count < free / granule_ ? count : free / granule_;
  }

  void acquire(std::size_t count) override {
    if (count == 0) return;
    make_room(count);
    const context_scope scope = gpu_.primary().enter();
    const relaxed_capture relaxed(driver_);
    const cu::allocation_properties properties = granule_properties(gpu_.primary().device());
    for (; count > 0; --count) {
      cu::memory_handle made = 0;
      const cu::result code = driver_.memory_create(&made, granule_, &properties, 0);
      if (code == cu::out_of_memory) return;
      check(driver_, code, "take the GPU's memory");
      spare_.push_back(made);
    }
  }

  void release_spare() override {
    for (; !spare_.empty(); spare_.pop_back()) release(spare_.back());
  }

  void unstick() override {
    for (std::size_t i = 0; stuck_ > 0; ++i) {
      if (places_[i] != place::stuck) continue;
      detach(i);
      --stuck_;
    }
  }

  [[nodiscard]] bool attach(std::size_t first, std::size_t count) override {
    if (places_.size() < first + count) {
      handles_.resize(first + count);
      places_.resize(first + count);
    }
    const context_scope scope = gpu_.primary().enter();
    const relaxed_capture relaxed(driver_);
    cu::result code = cu::success;
    for (std::size_t i = first; i < first + count && code == cu::success; ++i) {
      code = driver_.memory_map(address(i), granule_, 0, spare_.back(), 0);
      if (code != cu::success) break;
      handles_[i] = spare_.back();
      places_[i] = place::mapped;
      spare_.pop_back();
    }
    const cu::access_rule rule{{cu::location_device, gpu_.primary().device()}, cu::read_write};
    if (code == cu::success)
      code = driver_.memory_access(address(first), count * granule_, &rule, 1);
    if (code == cu::success) return true;

    for (std::size_t i = first; i < first + count; ++i) {
      if (places_[i] == place::mapped) try_twice([&] { detach(i); });
      if (places_[i] == place::empty) continue;
      places_[i] = place::stuck;
      ++stuck_;
    }
    // Page tables take memory too.
    if (code != cu::out_of_memory) check(driver_, code, "map the GPU's memory");
    return false;
  }

  void detach(std::size_t index) override {
    make_room(1);
    gpu_.give_up("unmap the GPU's memory",
                 [&](auto& driver) { return driver.memory_unmap(address(index), granule_); });
    spare_.push_back(handles_[index]);
    places_[index] = place::empty;
  }

 private:
  enum class place : std::uint8_t { empty, mapped, stuck };

  /// Before the driver is called, so that no handle is dropped for lack of a place in the list.
  void make_room(std::size_t count) {
    if (spare_.capacity() < spare_.size() + count) spare_.reserve(2 * spare_.size() + count);
  }

  [[nodiscard]] cu::address address(std::size_t index) const { return base_ + index * granule_; }

  void release(cu::memory_handle handle) const {
    gpu_.give_up("give back the GPU's memory",
                 [&](auto& driver) { return driver.memory_release(handle); });
  }

  const cuda_order& gpu_;
  const cu::functions& driver_;
  cu::address base_ = 0;
  std::size_t bytes_;
  std::size_t granule_;
  std::vector<place> places_;
  std::vector<cu::memory_handle> handles_;  ///< For each of places_.
  std::vector<cu::memory_handle> spare_;
  std::size_t stuck_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
