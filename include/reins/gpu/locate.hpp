// Where the memory behind a pointer lives.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "driver.hpp"
#include "index.hpp"

REINS_NAMESPACE_BEGIN

enum class memory_kind {
  host,  ///< Any address that CUDA does not know, whether it is valid or not.
  pinned_host,
  device,
  managed,  ///< It moves between the host and GPUs as they touch it.
};

struct memory_place {
  memory_kind kind = memory_kind::host;
  std::optional<cuda_index> gpu{};  ///< The GPU that allocated device or managed memory.

  [[nodiscard]] std::string text() const {
    if (kind == memory_kind::host) return "host memory";
    if (kind == memory_kind::pinned_host) return "pinned host memory";
    const std::string owner = gpu ? "GPU " + std::to_string(gpu->value()) : "a GPU";
    return (kind == memory_kind::managed ? "managed memory of " : "the memory of ") + owner;
  }

  friend bool operator==(const memory_place& a, const memory_place& b) {
    return a.kind == b.kind && a.gpu == b.gpu;
  }
  friend bool operator!=(const memory_place& a, const memory_place& b) { return !(a == b); }
};

/// Asks the driver where `pointer` lives, without reading the memory or starting CUDA. Throws
/// gpu_error if the driver has failed. Thread-safe.
[[nodiscard]] inline memory_place locate(const void* pointer) {
  namespace cu = detail::cu;
  const cu::functions* const driver = detail::started_driver();
  if (driver == nullptr || pointer == nullptr) return {};

  int type = 0;
  int managed = 0;
  int device = -1;
  int questions[] = {cu::pointer_memory_type, cu::pointer_is_managed, cu::pointer_device};
  void* answers[] = {&type, &managed, &device};
  const cu::result code =
      driver->pointer_attributes(3, questions, answers, reinterpret_cast<std::uintptr_t>(pointer));
  if (code == cu::invalid_context) return {};  // No context knows the address.
  detail::check(*driver, code, "find where a pointer lives");

  if (managed == 0 && type == 0) return {};
  if (managed == 0 && type == cu::host_memory_type) return {memory_kind::pinned_host};
  memory_place place{managed != 0 ? memory_kind::managed : memory_kind::device};
  if (device >= 0) place.gpu = cuda_index{device};
  return place;
}

REINS_NAMESPACE_END
