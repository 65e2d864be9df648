// The back end of cuda_memory: granules mapped by the driver, or else chunks from cuMemAlloc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "../../../gpu/holding.hpp"
#include "../addresses.hpp"
#include "../backend.hpp"
#include "cuda_range.hpp"
#include "cuda_sync.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class cuda_backend final : public memory_backend {
 public:
  cuda_backend(cuda_index gpu, bool in_chunks) : caller_(gpu) {
    int can_map = 0;
    const cu::result code =
        caller_.driver().device_attribute(&can_map, cu::has_virtual_memory, caller_.device());
    // A driver that predates this attribute returns invalid_value.
    if (code != cu::invalid_value) check(caller_.driver(), code, "ask about the GPU");
    if (in_chunks) {
      reason_for_chunks_ = "in_chunks() was asked for";
    } else if (can_map == 0) {
      reason_for_chunks_ = "the device has no virtual memory management";
    } else {
      const cu::allocation_properties properties = granule_properties(caller_.device());
      caller_.call("read the GPU's granularity", [&](auto& driver) {
        return driver.memory_granularity(&granule_, &properties, cu::granularity_minimum);
      });
    }
  }

  [[nodiscard]] std::string name() const override {
    return "GPU " + std::to_string(caller_.gpu().value());
  }

  [[nodiscard]] memory_capacity capacity() const override { return read_capacity(caller_); }

  [[nodiscard]] std::optional<std::uint64_t> held_by_process() override {
    if (!meter_) meter_.emplace(caller_.driver(), caller_.device());
    return meter_->read();
  }

  [[nodiscard]] std::size_t granule(std::uint64_t) const override { return granule_; }
  [[nodiscard]] const gpu_sync* sync() const override { return &sync_; }

  [[nodiscard]] std::unique_ptr<address_range> reserve(std::size_t bytes, std::size_t granule,
                                                       bool) override {
    auto range = std::make_unique<cuda_range>(caller_, bytes, granule);
    if (range->base() == 0) return nullptr;
    return range;
  }

  [[nodiscard]] std::optional<std::string> reason_for_chunks() const override {
    return reason_for_chunks_;
  }

  [[nodiscard]] void* allocate_chunk(std::size_t bytes) override {
    cu::address chunk = 0;
    const auto allocate = [&](auto& driver) { return driver.allocate(&chunk, bytes); };
    return caller_.acquire("take the GPU's memory", allocate) ? pointer_to(chunk) : nullptr;
  }

  void free_chunk(void* chunk, std::size_t) override {
    caller_.release("give back the GPU's memory",
                    [&](auto& driver) { return driver.deallocate(address_of(chunk)); });
  }

 private:
  cuda_caller caller_;
  cuda_sync sync_{caller_, served_gpus::own};
  std::size_t granule_ = std::size_t{2} << 20U;  ///< For chunks: the page size of CUDA's GPUs.
  std::optional<std::string> reason_for_chunks_;
  std::optional<holding_meter> meter_;
};

}  // namespace detail
REINS_NAMESPACE_END
