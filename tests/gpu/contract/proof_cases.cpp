// Whether the GPU is really in use: pointers, memory held, and the test kernel.
#include <reins/reins.hpp>

#include "observe.hpp"

namespace contract {
namespace {

constexpr std::size_t block_size = 1 << 16;

const char* as_pointer(CUdeviceptr address) {
  return reinterpret_cast<const char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// At the block's start, inside it, and at its last byte.
void expect_place(const void* block, const reins::memory_place& wanted) {
  for (const std::size_t offset : {std::size_t{0}, block_size / 3, block_size - 1}) {
    REINS_EXPECT_EQUAL(reins::locate(static_cast<const char*>(block) + offset).text(),
                       wanted.text());
  }
}

/// The last, so that a constant 0 does not pass where there are several.
reins::cuda_index use_last_gpu() {
  must(cu().cuInit(0));
  use_gpu(device_count() - 1);
  return reins::cuda_index{device_count() - 1};
}

}  // namespace

REINS_CASE("locate places ordinary memory on the host, with or without a context") {
  const std::vector<char> block(block_size);
  must(cu().cuInit(0));
  expect_place(block.data(), {});
  REINS_EXPECT_EQUAL(gpus_in_use(), std::vector<int>{});
  use_gpu(0);
  expect_place(block.data(), {});
}

REINS_CASE("locate places pinned memory") {
  use_last_gpu();
  void* block = nullptr;
  must(cu().cuMemAllocHost(&block, block_size));
  expect_place(block, {reins::memory_kind::pinned_host});
}

REINS_CASE("locate places device memory on its GPU, with or without a current context") {
  const reins::cuda_index gpu = use_last_gpu();
  CUdeviceptr block = 0;
  must(cu().cuMemAlloc(&block, block_size));
  expect_place(as_pointer(block), {reins::memory_kind::device, gpu});
  must(cu().cuCtxSetCurrent(nullptr));
  expect_place(as_pointer(block), {reins::memory_kind::device, gpu});
}

REINS_CASE("locate places managed memory") {
  const reins::cuda_index gpu = use_last_gpu();
  need(attribute(gpu.value(), CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) != 0, "managed memory");
  CUdeviceptr block = 0;
  must(cu().cuMemAllocManaged(&block, block_size, CU_MEM_ATTACH_GLOBAL));
  expect_place(as_pointer(block), {reins::memory_kind::managed, gpu});
}

REINS_CASE("holds_gpu_memory is never no with a context, and counts what was allocated") {
  constexpr std::size_t size = 64 << 20;
  const reins::cuda_index gpu = use_last_gpu();
  CUdeviceptr block = 0;
  must(cu().cuMemAlloc(&block, size));
  const reins::gpu_holding holding = reins::holds_gpu_memory(gpu);
  note(holding.text());
  REINS_EXPECT(holding.holds != reins::answer::no);
  REINS_EXPECT(holding.bytes.value_or(size) >= size);
}

REINS_CASE("holds_gpu_memory is never yes without a context, and makes none") {
  must(cu().cuInit(0));
  const reins::gpu_holding holding = reins::holds_gpu_memory(reins::cuda_index{0});
  note(holding.text());
  REINS_EXPECT(holding.holds != reins::answer::yes);
  REINS_EXPECT_EQUAL(gpus_in_use(), std::vector<int>{});
}

REINS_CASE("run_test_kernel passes on each GPU, and leaves no context behind") {
  const std::size_t count = inherited_gpus().size();
  for (std::size_t i = 0; i < count; ++i) {
    REINS_EXPECT_EQUAL(reins::run_test_kernel(reins::cuda_index{i}).text(), "passed");
  }
  REINS_EXPECT(current_context() == nullptr);
  REINS_EXPECT_EQUAL(gpus_in_use(), std::vector<int>{});
  REINS_EXPECT(throws<reins::invalid_request>(
      [&] { static_cast<void>(reins::run_test_kernel(reins::cuda_index{count})); }));
}

REINS_CASE("run_test_kernel leaves the program's context current, with its memory") {
  const reins::cuda_index gpu = use_last_gpu();
  CUcontext before = current_context();
  CUdeviceptr block = 0;
  must(cu().cuMemAlloc(&block, block_size));
  REINS_EXPECT_EQUAL(reins::run_test_kernel(reins::cuda_index{0}).text(), "passed");
  REINS_EXPECT(current_context() == before);
  REINS_EXPECT_EQUAL(gpus_in_use(), std::vector<int>{gpu.value()});
  must(cu().cuMemFree(block));
}

}  // namespace contract
