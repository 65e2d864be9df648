// Finding the driver, and what starts CUDA.
#include <reins/reins.hpp>

#include <filesystem>

#include "observe.hpp"

namespace contract {

REINS_CASE("find_driver names the file and the version, and does not start CUDA") {
  const reins::driver_info found = reins::find_driver();
  note(found.text());
  REINS_EXPECT(found.state == reins::driver_state::not_known_to_be_started);
  REINS_EXPECT_EQUAL(count_status(), CUDA_ERROR_NOT_INITIALIZED);

  int version = 0;
  must(cu().cuDriverGetVersion(&version));
  REINS_EXPECT_EQUAL(found.cuda_version, version);
  Dl_info owner{};
  REINS_EXPECT(::dladdr(reinterpret_cast<void*>(cu().cuInit), &owner) != 0);
  REINS_EXPECT_EQUAL(found.path, std::filesystem::canonical(owner.dli_fname).string());
}

REINS_CASE("cuDeviceGetCount tells whether CUDA has started") {
  REINS_EXPECT_EQUAL(count_status(), CUDA_ERROR_NOT_INITIALIZED);
  must(cu().cuInit(0));
  REINS_EXPECT(device_count() > 0);
  REINS_EXPECT(reins::find_driver().state == reins::driver_state::started);
}

REINS_CASE("a child forked after CUDA started is told that it has not, and cannot start it") {
  must(cu().cuInit(0));
  const std::string answers = in_child([] {
    const CUresult counted = count_status();
    const bool started = reins::find_driver().state == reins::driver_state::started;
    return "cuDeviceGetCount " + show(counted) + (started ? ", started" : ", not started") +
           ", cuInit " + show(cu().cuInit(0));
  });
  REINS_EXPECT_EQUAL(answers, "cuDeviceGetCount 3, not started, cuInit 3");
}

REINS_CASE("a start that found no GPU is not taken for a start") {
  ::setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
  REINS_EXPECT_EQUAL(cu().cuInit(0), CUDA_ERROR_NO_DEVICE);
  note("cuDeviceGetCount then answers " + show(count_status()));
  REINS_EXPECT(reins::find_driver().state == reins::driver_state::not_known_to_be_started);
}

REINS_CASE("after masking and listing, CUDA has not started and a forked child runs a kernel") {
  const reins::limits limits{reins::visible_gpus{0}, reins::adaptive_wait{}};
  reins::gpu_list list = reins::list_gpus();
  REINS_EXPECT_EQUAL(reins::probe_gpu_view(list).gpus.size(), 1U);
  REINS_EXPECT(reins::locate(&list).kind == reins::memory_kind::host);
  REINS_EXPECT(reins::holds_gpu_memory(reins::cuda_index{0}).holds == reins::answer::no);

  REINS_EXPECT_EQUAL(count_status(), CUDA_ERROR_NOT_INITIALIZED);
  REINS_EXPECT_EQUAL(in_child([] { return reins::run_test_kernel(reins::cuda_index{0}).text(); }),
                     "passed");
}

REINS_CASE("start_cuda starts CUDA and makes no context") {
  const reins::limits limits{reins::start_cuda{}};
  REINS_EXPECT_EQUAL(count_status(), CUDA_SUCCESS);
  REINS_EXPECT_EQUAL(gpus_in_use(), std::vector<int>{});
}

}  // namespace contract
