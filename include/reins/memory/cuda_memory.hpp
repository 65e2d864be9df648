// A GPU's memory, as an arena's back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "../detail/arena/backend.hpp"
#include "../detail/arena/backends/cuda_range.hpp"
#include "../detail/arena/backends/cuda_sync.hpp"
#include "../detail/arena/blocks.hpp"
#include "../gpu/holding.hpp"
#include "../gpu/index.hpp"

REINS_NAMESPACE_BEGIN

/// Making an arena on it starts CUDA, and keeps that GPU's primary context alive.
class cuda_memory {
 public:
  explicit cuda_memory(cuda_index gpu) : gpu_(gpu) {}

  template <class Integer, class = std::enable_if_t<detail::is_integer<Integer>>>
  explicit cuda_memory(Integer gpu) : gpu_(gpu) {}

  /// In plain cuMemAlloc chunks, as on a device without virtual memory management. Only those work
  /// with cudaIpcGetMemHandle and cudaDeviceEnablePeerAccess.
  [[nodiscard]] cuda_memory in_chunks() const {
    cuda_memory chosen = *this;
    chosen.in_chunks_ = true;
    return chosen;
  }

  [[nodiscard]] cuda_index gpu() const { return gpu_; }
  [[nodiscard]] bool is_in_chunks() const { return in_chunks_; }

 private:
  cuda_index gpu_;
  bool in_chunks_ = false;
};

namespace detail {

class cuda_source final : public memory_source {
 public:
  explicit cuda_source(const cuda_memory& chosen)
      : index_(chosen.gpu()), gpu_(index_, served_gpus::own) {
    const cu::device device = gpu_.primary().device();
    int supported = 0;
    const cu::result code = driver_.device_attribute(&supported, cu::has_virtual_memory, device);
    // A driver from before the attribute calls it invalid.
    if (code != cu::invalid_value) check(driver_, code, "ask about the GPU");
    if (chosen.is_in_chunks() || supported == 0) {
      why_no_range_ = chosen.is_in_chunks() ? "in_chunks() was asked for"
                                            : "the device has no virtual memory management";
      return;
    }
    const cu::allocation_properties properties = granule_properties(device);
    gpu_.perform("read the GPU's granularity", [&](auto& driver) {
      return driver.memory_granularity(&granule_, &properties, cu::granularity_minimum);
    });
  }

  [[nodiscard]] std::string name() const override {
    return "GPU " + std::to_string(index_.value());
  }

  [[nodiscard]] memory_space space() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    gpu_.perform("read the GPU's memory",
                 [&](auto& driver) { return driver.memory_info(&free, &total); });
    return {total, free};
  }

  [[nodiscard]] std::optional<std::uint64_t> held_by_process() override {
    if (!meter_) meter_.emplace(driver_, gpu_.primary().device());
    return meter_->read();
  }

  [[nodiscard]] std::size_t granule(std::uint64_t) const override { return granule_; }
  [[nodiscard]] const char* why_no_range() const override { return why_no_range_; }
  [[nodiscard]] const gpu_order* order() const override { return &gpu_; }

  [[nodiscard]] std::unique_ptr<address_range> reserve(std::size_t bytes, std::size_t granule,
                                                       bool) override {
    auto range = std::make_unique<cuda_range>(gpu_, bytes, granule);
    if (range->base() == 0) return nullptr;
    return range;
  }

  [[nodiscard]] void* take(std::size_t bytes) override {
    cu::address chunk = 0;
    const cu::result code =
        gpu_.attempt([&](auto& driver) { return driver.allocate(&chunk, bytes); });
    if (code == cu::out_of_memory) return nullptr;
    check(driver_, code, "take the GPU's memory");
    return pointer_to(chunk);
  }

  void give_back(void* chunk, std::size_t) override {
    gpu_.give_up("give back the GPU's memory",
                 [&](auto& driver) { return driver.deallocate(address_of(chunk)); });
  }

 private:
  cuda_index index_;
  cuda_order gpu_;
  const cu::functions& driver_ = gpu_.primary().driver();
  std::size_t granule_ = std::size_t{2} << 20U;  ///< The page size of the GPUs that CUDA supports.
  const char* why_no_range_ = nullptr;
  std::optional<holding_meter> meter_;
};

template <class Backend>
struct backend_traits<Backend, std::enable_if_t<std::is_same_v<Backend, cuda_memory>>> {
  static constexpr first_user user = first_user::stream;
  static constexpr bool stream_ordered = true;
  static constexpr std::size_t quantum = 256;  ///< As cudaMalloc aligns.

  static std::unique_ptr<memory_source> open(const Backend& backend) {
    return std::make_unique<cuda_source>(backend);
  }
};

}  // namespace detail
REINS_NAMESPACE_END
