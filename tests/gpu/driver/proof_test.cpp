#include <cstdio>
#include <cstdlib>

#include <reins/reins.hpp>

#include "support/on_stand_in.hpp"

using namespace std::chrono_literals;
using namespace support;
using reins::answer;
using reins::cuda_index;

TEST_CASE("a pointer's GPU is named by CUDA's index under the mask") {
  on_stand_in("", {"CUDA_VISIBLE_DEVICES=3,2"}, [] {
    const int local = 0;
    CHECK(reins::locate(&local).text() == "host memory");
    CHECK(reins::find_driver().state != reins::driver_state::started);
    const reins::gpu_context gpu{cuda_index{1}};
    CUdeviceptr address = 0;
    must(cu().cuMemAlloc(&address, 64));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* const pointer = reinterpret_cast<const char*>(address);
    CHECK(reins::locate(pointer).text() == "the memory of GPU 1");
    set("fail.cuPointerGetAttributes=999");
    CHECK_THROWS_AS(reins::locate(pointer), reins::gpu_error);
  });
}

TEST_CASE("memory on a GPU is yes where NVML lists us, and unknown where its ids differ") {
  on_stand_in("", {"CUDA_VISIBLE_DEVICES=3,2"}, [] {
    CHECK(reins::holds_gpu_memory(cuda_index{1}).holds == answer::no);
    const reins::gpu_context gpu{cuda_index{1}};
    CHECK(reins::holds_gpu_memory(cuda_index{1}).text() == "yes, 256 MiB");
    CHECK(reins::holds_gpu_memory(cuda_index{0}).holds != answer::yes);
    CHECK_THROWS_WITH(reins::holds_gpu_memory(cuda_index{2}), containing("GPUs 0 to 1"));
    set("pid_offset=1000");
    CHECK_THAT(reins::holds_gpu_memory(cuda_index{1}).text(),
               containing("unknown") && containing("container"));
    set("fail.nvmlInit_v2=9");
    CHECK(reins::holds_gpu_memory(cuda_index{1}).holds == answer::unknown);
  });
}

TEST_CASE("under WDDM, memory on a GPU is yes with no figure") {
  on_stand_in("count=1;wddm=1", {}, [] {
    const reins::gpu_context gpu{cuda_index{0}};
    CHECK(reins::holds_gpu_memory(cuda_index{0}).text() == "yes");
    CHECK_FALSE(reins::list_gpus().gpus.at(0).processes.value().at(0).bytes);
    CHECK_FALSE(reins::detail::holding_meter(*reins::detail::started_driver(), 0).read());
  });
}

TEST_CASE("only the host's own process ids can show that no memory is held") {
  const auto judge = [](std::uint32_t listed, bool host_ids, bool context) {
    reins::gpu_info gpu;
    gpu.processes = {{listed, std::nullopt}};
    return reins::detail::judge_holding(gpu, {77, host_ids, context}).holds;
  };
  CHECK(judge(77, true, false) == answer::yes);
  CHECK(judge(77, false, true) == answer::yes);
  CHECK(judge(78, true, false) == answer::no);
  CHECK(judge(78, true, true) == answer::unknown);
  CHECK(judge(77, false, false) == answer::unknown);
  CHECK(judge(78, false, false) == answer::unknown);
}

TEST_CASE("the test kernel passes only if it computed the right result") {
  const auto check = [] {
    CHECK(reins::run_test_kernel(cuda_index{1}).passed);
    set("wrong_results=1");
    CHECK_THAT(reins::run_test_kernel(cuda_index{1}).text(), containing("wrong result"));
    CHECK_THROWS_AS(reins::run_test_kernel(cuda_index{4}), reins::invalid_request);
    CHECK(live_objects() == 0);
  };
  on_stand_in("", {}, check);
  on_stand_in("", {}, check, old_driver);
}

TEST_CASE("a failure at any step of the test kernel is a result, and leaks nothing") {
  on_stand_in("", {}, [] {
    const reins::gpu_context gpu{cuda_index{0}};  // Or its end would free whatever leaked.
    const long objects = live_objects();
    for (const char* symbol :
         {"cuInit", "cuDeviceGetCount", "cuDeviceGet", "cuDevicePrimaryCtxRetain",
          "cuCtxPushCurrent_v2", "cuModuleLoadData", "cuModuleGetFunction", "cuStreamCreate",
          "cuMemAlloc_v2", "cuLaunchKernel", "cuStreamQuery", "cuMemcpyDtoHAsync_v2"}) {
      CAPTURE(symbol);
      set(std::string("fail.") + symbol + "=999@1");
      const reins::kernel_result result = reins::run_test_kernel(cuda_index{0});
      CHECK(result.error == 999);
      CHECK_THAT(result.text(), containing("failed: cannot "));
      CHECK(live_objects() == objects);
    }
  });
}

TEST_CASE("a test kernel that never ends is given up, without a call that would wait for it") {
  on_stand_in(
      "fail.cuStreamQuery=600;fail.cuEventQuery=600;hang.cuMemFree_v2=1;hang.cuModuleUnload=1;"
      "hang.cuDevicePrimaryCtxRelease_v2=1",
      {}, [] {
        CHECK_THAT(reins::run_test_kernel(cuda_index{0}, 20ms).text(), containing("in time"));
      });
}

TEST_CASE("NVIDIA's assembler takes the test kernel for old and new GPUs") {
  if (!optional(*REINS_PATH_PTXAS != '\0', "ptxas")) return;
  for (const std::string architecture : {"sm_75", "sm_90"}) {
    const std::string command = "'" REINS_PATH_PTXAS "' -arch=" + architecture +
                                " -o /dev/null --input-as-string '" +
                                reins::detail::test_kernel_ptx + "'";
    CHECK(std::system(command.c_str()) == 0);  // NOLINT(bugprone-command-processor)
  }
}
