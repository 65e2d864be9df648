// RMM's pool over cudaMalloc.
#include <rmm/aligned.hpp>
#include <rmm/error.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include <optional>

#include "../contender.hpp"

// librmm.so has these from a static CUDA runtime, which the stand-in cannot replace.
int rmm::get_num_cuda_devices() { return 1; }
rmm::cuda_device_id rmm::get_current_cuda_device() { return cuda_device_id{0}; }

namespace {

class rmm_pool final : public bench::contender {
 public:
  rmm_pool(std::size_t initial, std::optional<std::size_t> most)
      : pool_(&upstream_, initial, most) {}

  void* allocate(std::size_t bytes, CUstream_st* stream) override {
    try {
      return pool_.allocate(rmm::cuda_stream_view{stream}, bytes);
    } catch (const rmm::out_of_memory&) {
      return nullptr;
    }
  }

  void deallocate(void* block, std::size_t bytes, CUstream_st* stream, bool) override {
    pool_.deallocate(rmm::cuda_stream_view{stream}, block, bytes);
  }

 private:
  rmm::mr::cuda_memory_resource upstream_;
  rmm::mr::pool_memory_resource<rmm::mr::cuda_memory_resource> pool_;
};

}  // namespace

std::unique_ptr<bench::contender> bench::make_contender(const terms& given) {
  if (given.limit == 0) return std::make_unique<rmm_pool>(0, std::nullopt);
  const std::size_t limit = rmm::align_down(given.limit, rmm::CUDA_ALLOCATION_ALIGNMENT);
  return std::make_unique<rmm_pool>(given.slab ? limit : 0, limit);
}
