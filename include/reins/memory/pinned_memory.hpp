// Page-locked host memory, which GPUs copy from and to without stalling, as an arena's back end.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

#include "../detail/arena/backends/cuda_sync.hpp"
#include "../gpu/index.hpp"
#include "host_memory.hpp"

REINS_NAMESPACE_BEGIN

/// Making an arena on it starts CUDA, and keeps the named GPU's primary context alive. Every GPU
/// can use the memory. Its total is host_memory's.
class pinned_memory {
 public:
  pinned_memory() = default;
  explicit pinned_memory(cuda_index gpu) : gpu_(gpu) {}

  template <class Integer, class = std::enable_if_t<detail::is_integer<Integer>>>
  explicit pinned_memory(Integer gpu) : gpu_(gpu) {}

  [[nodiscard]] cuda_index gpu() const { return gpu_; }

 private:
  cuda_index gpu_{0};
};

namespace detail {

class pinned_source final : public host_source {
 public:
  explicit pinned_source(cuda_index gpu) : gpu_(gpu, served_gpus::all) {}

  [[nodiscard]] std::string name() const override { return "the host (pinned)"; }
  [[nodiscard]] const gpu_order* order() const override { return &gpu_; }

  [[nodiscard]] const char* why_no_range() const override {
    return "one copy may not span two pinned allocations";
  }

  [[nodiscard]] void* take(std::size_t bytes) override {
    void* chunk = nullptr;
    const cu::result code = gpu_.attempt(
        [&](auto& driver) { return driver.host_allocate(&chunk, bytes, cu::host_portable); });
    if (code == cu::out_of_memory) return nullptr;
    check(gpu_.primary().driver(), code, "take pinned memory");
    return chunk;
  }

  void give_back(void* chunk, std::size_t) override {
    gpu_.give_up("give back pinned memory",
                 [&](auto& driver) { return driver.host_deallocate(chunk); });
  }

 private:
  cuda_order gpu_;
};

template <class Backend>
struct backend_traits<Backend, std::enable_if_t<std::is_same_v<Backend, pinned_memory>>> {
  static constexpr first_user user = first_user::host;
  static constexpr bool stream_ordered = true;
  static constexpr std::size_t quantum = 256;

  static std::unique_ptr<memory_source> open(const Backend& backend) {
    return std::make_unique<pinned_source>(backend.gpu());
  }
};

}  // namespace detail
REINS_NAMESPACE_END
