// The driver's own pool, which is what cudaMallocAsync uses, told to keep all that it has taken.
#pragma once

#include <cstddef>
#include <limits>

#include "../contender.hpp"
#include "support/real_api.hpp"

namespace bench {

/// The pool belongs to the current device, so a process can have one of these at a time.
class stream_ordered final : public contender {
 public:
  static bool is_available() {
    int supported = 0;
    support::must(support::cu().cuDeviceGetAttribute(
        &supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, current_device()));
    return supported != 0 && find<void()>("cuMemAllocAsync") != nullptr;
  }

  stream_ordered() {
    cuuint64_t threshold = (std::numeric_limits<cuuint64_t>::max)();
    support::must(default_pool_(&pool_, current_device()));
    support::must(set_(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  }

  ~stream_ordered() override { trim(); }

  void* allocate(std::size_t bytes, CUstream stream) override {
    CUdeviceptr address = 0;
    const CUresult code = allocate_(&address, bytes, stream);
    if (code == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    support::must(code);
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void deallocate(void* block, std::size_t, CUstream stream, bool) override {
    support::must(free_(reinterpret_cast<CUdeviceptr>(block), stream));
  }

  void trim() {
    support::cu().cuCtxSynchronize();
    trim_(pool_, 0);
  }

  [[nodiscard]] std::size_t peak_reserved() const {
    cuuint64_t bytes = 0;
    support::must(get_(pool_, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &bytes));
    return bytes;
  }

 private:
  template <class Function>
  static Function* find(const char* symbol) {
    return reinterpret_cast<Function*>(::dlsym(support::driver_library(), symbol));
  }

  static CUdevice current_device() {
    CUdevice device = 0;
    support::must(support::cu().cuCtxGetDevice(&device));
    return device;
  }

#define REINS_FIND(member, name) decltype(name)* member = find<decltype(name)>(#name)  // NOLINT
  REINS_FIND(default_pool_, cuDeviceGetDefaultMemPool);
  REINS_FIND(get_, cuMemPoolGetAttribute);
  REINS_FIND(set_, cuMemPoolSetAttribute);
  REINS_FIND(trim_, cuMemPoolTrimTo);
  REINS_FIND(allocate_, cuMemAllocAsync);
  REINS_FIND(free_, cuMemFreeAsync);
#undef REINS_FIND
  CUmemoryPool pool_ = nullptr;
};

}  // namespace bench
