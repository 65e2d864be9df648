// reins under LibTorch's own use of CUDA.
#include <reins/adapters/libtorch.hpp>
#include <reins/reins.hpp>

#include <ATen/ops/ones.h>
#include <torch/cuda.h>

#include <ctime>

#include "observe.hpp"

namespace contract {
namespace {

void need_real_driver() {
  need(!support::is_stand_in(), "a real driver: LibTorch's CUDA cannot run on the stand-in");
}

at::Tensor ones_on(at::DeviceType type) { return at::ones({1024}, at::device(type)); }

/// The share of a core that this process takes while LibTorch waits for half a second of work.
double cost_of_synchronize() {
  REINS_EXPECT_EQUAL(ones_on(at::kCUDA).sum().item<double>(), 1024.0);
  support::enqueue_work(nullptr, std::chrono::milliseconds(500));
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  torch::cuda::synchronize();
  const double cpu = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  REINS_EXPECT_EQUAL(cu().cuStreamQuery(nullptr), CUDA_SUCCESS);
  note("torch::cuda::synchronize() took " + show(cpu) + " s of CPU in " + show(wall.count()) +
       " s");
  return cpu / wall.count();
}

// Between a spin, which takes a whole core, and a sleep.
constexpr double half_a_core = 0.5;

}  // namespace

REINS_CASE("LibTorch sees the chosen GPU alone, and its context has the blocking flag") {
  need_real_driver();
  const reins::limits limits{reins::visible_gpus{0}, reins::adaptive_wait{}, reins::start_cuda{}};
  note(limits.report().text());
  REINS_EXPECT(torch::cuda::device_count() == 1);
  REINS_EXPECT_EQUAL(gpus_in_use(), std::vector<int>{});
  REINS_EXPECT_EQUAL(ones_on(at::kCUDA).sum().item<double>(), 1024.0);
  REINS_EXPECT_EQUAL(current_schedule(), CU_CTX_SCHED_BLOCKING_SYNC);
}

REINS_CASE("torch::cuda::synchronize sleeps under adaptive_wait and start_cuda") {
  need_real_driver();
  const reins::limits limits{reins::visible_gpus{0}, reins::adaptive_wait{}, reins::start_cuda{}};
  REINS_EXPECT(cost_of_synchronize() < half_a_core);
}

REINS_CASE("torch::cuda::synchronize spins until refresh reaches its context") {
  need_real_driver();
  reins::limits limits{reins::adaptive_wait{}};
  const double stock = cost_of_synchronize();
  limits.refresh();
  REINS_EXPECT(cost_of_synchronize() < stock / 2);
}

REINS_CASE("libtorch::locate places CPU, pinned and CUDA tensors") {
  need_real_driver();
  const at::Tensor on_gpu = ones_on(at::kCUDA);
  const at::Tensor on_cpu = ones_on(at::kCPU);
  REINS_EXPECT_EQUAL(reins::libtorch::locate(on_cpu).text(), "host memory");
  REINS_EXPECT_EQUAL(reins::libtorch::locate(on_cpu.pin_memory()).text(), "pinned host memory");
  REINS_EXPECT_EQUAL(reins::libtorch::locate(on_gpu).text(), "the memory of GPU 0");
  REINS_EXPECT_EQUAL(reins::libtorch::locate(on_gpu.slice(0, 100)).text(), "the memory of GPU 0");
  REINS_EXPECT(reins::holds_gpu_memory(reins::cuda_index{0}).holds != reins::answer::no);
}

REINS_CASE("a mask after torch::cuda::is_available is reported as late") {
  need_real_driver();
  REINS_EXPECT_EQUAL(count_status(), CUDA_ERROR_NOT_INITIALIZED);
  REINS_EXPECT(torch::cuda::is_available());
  const reins::limits limits{reins::visible_gpus::none()};
  note(limits.report().text());
  REINS_EXPECT(!limits.report().all_held());
  REINS_EXPECT(limits.report().text().find("too late") != std::string::npos);
}

}  // namespace contract
