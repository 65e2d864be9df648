// TensorFlow's BFC allocator for GPUs. It knows nothing of streams.
#include <cuda.h>
#include <tensorflow/core/common_runtime/gpu/gpu_bfc_allocator.h>

#include "../contender.hpp"

namespace {

/// Takes each region by cuMemAlloc, as TensorFlow's builds for CUDA do.
class device_regions final : public tsl::SubAllocator {
 public:
  device_regions() : SubAllocator({}, {}) {}

  void* Alloc(std::size_t, std::size_t bytes, std::size_t* received) override {
    CUdeviceptr address = 0;
    *received = bytes;
    if (cuMemAlloc(&address, bytes) != CUDA_SUCCESS) return nullptr;
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void Free(void* region, std::size_t) override {
    cuMemFree(reinterpret_cast<CUdeviceptr>(region));
  }

  [[nodiscard]] bool SupportsCoalescing() const override { return false; }
};

class bfc final : public bench::contender {
 public:
  bfc(std::size_t limit, const tensorflow::GPUBFCAllocator::Options& options)
      : allocator_(std::make_unique<device_regions>(), limit, "bench", options) {
    at_once_.retry_on_failure = false;  // Otherwise it waits 10 s for another thread to free.
  }

  void* allocate(std::size_t bytes, CUstream_st*) override {
    return allocator_.AllocateRaw(tsl::Allocator::kAllocatorAlignment, bytes, at_once_);
  }

  void deallocate(void* block, std::size_t, CUstream_st*, bool) override {
    allocator_.DeallocateRaw(block);
  }

 private:
  tensorflow::GPUBFCAllocator allocator_;
  tsl::AllocationAttributes at_once_;
};

}  // namespace

std::unique_ptr<bench::contender> bench::make_contender(const terms& given) {
  tensorflow::GPUBFCAllocator::Options options;
  options.allow_growth = !given.slab;
  return std::make_unique<bfc>(given.limit == 0 ? given.device_bytes : given.limit, options);
}
