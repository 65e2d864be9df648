#include <reins/reins.hpp>

#include "support/on_stand_in.hpp"

using namespace support;
using reins::driver_state;

namespace {

/// Absence is a value, except to a request that cannot do without a GPU.
void check_absence(const std::string& found, int code) {
  CHECK_THAT(reins::find_driver().text(), containing(found));
  CHECK_FALSE(reins::find_driver().usable());
  CHECK_NOTHROW(reins::limits{reins::visible_gpus::all().in_nvidia_smi_order(), reins::strict{}});
  const reins::limits limits{reins::visible_gpus{0, 2}, reins::adaptive_wait{}, reins::start_cuda{},
                             reins::strict{}};
  CHECK(variable("CUDA_VISIBLE_DEVICES") == "0,2");
  CHECK_THAT(line_of(limits.report(), "GPUs", "listed").actual, containing(found));
  CHECK_THAT(line_of(limits.report(), "CUDA", "start").actual, containing(found));
  CHECK(reins::locate(&limits).kind == reins::memory_kind::host);
  CHECK(reins::holds_gpu_memory(reins::cuda_index{0}).holds == reins::answer::no);
  CHECK_FALSE(reins::run_test_kernel(reins::cuda_index{0}).passed);
  CHECK(reins::run_test_kernel(reins::cuda_index{0}).error == code);
  CHECK_THROWS_AS(reins::gpu_context{reins::cuda_index{0}}, reins::gpu_error);
  CHECK_THROWS_AS(reins::wait_for_stream(nullptr), reins::gpu_error);
  CHECK_THROWS_AS(reins::limits{reins::visible_gpus::least_busy()}, reins::invalid_request);
}

}  // namespace

TEST_CASE("with no driver, reins says so") {
  isolated({search_first("")}, [] {
    if (try_load(driver_file) != nullptr) return;  // This machine has one.
    CHECK(reins::find_driver().state == driver_state::missing);
    check_absence("no CUDA driver", 0);
  });
}

TEST_CASE("with the toolkit's stub, reins says so") {
  if (!optional(*REINS_PATH_REAL_STUB != '\0', "the toolkit's stub library")) return;
  isolated({search_first(REINS_PATH_REAL_STUB)}, [] {
    if (reins::list_gpus().complete) return;  // This machine's own NVML answers.
    CHECK(reins::find_driver().state == driver_state::stub);
    CHECK_THAT(reins::find_driver().path, containing("stubs/libcuda.so"));
    check_absence("the toolkit's stub", 34);
  });
}

TEST_CASE("with a driver, reins tells its file, its version and whether CUDA has started") {
  on_stand_in("cuda=12040", {}, [] {
    const reins::driver_info found = reins::find_driver();
    CHECK(found.state == driver_state::not_known_to_be_started);
    CHECK_THAT(found.text(),
               containing("CUDA 12.4") && containing(std::string("stand_in/") + driver_file));
    must(cu().cuInit(0));
    CHECK(reins::find_driver().state == driver_state::started);
  });
}

TEST_CASE("limits without a GPU policy loads neither the driver nor NVML") {
  on_stand_in("", {}, [] {
    const reins::limits limits{reins::cpu_threads{1}, reins::adaptive_wait{}};
    CHECK_FALSE(is_loaded(driver_file));
    CHECK_FALSE(is_loaded(nvml_file));
  });
}
