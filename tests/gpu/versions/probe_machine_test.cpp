// take_snapshot, on the stand-in driver and on this machine's own files.
#include <filesystem>

#include <reins/versions/probe.hpp>

#include "gpu/versions/probe_support.hpp"
#include "support/fake_machine.hpp"
#include "support/on_stand_in.hpp"

using namespace std::chrono_literals;
using reins::cuda_start;
using reins::take_snapshot;
using support::no_child_is_left;
using support::on_stand_in;

namespace {

/// By their places in PCI order, as cuda_shows() gives them. One with no UUID is "?".
std::string places(const reins::snapshot& taken) {
  std::string text;
  for (const reins::gpu_info& gpu : taken.gpus.value()) {
    text.append(text.empty() ? "" : " ").push_back(gpu.uuid.empty() ? '?' : gpu.uuid.back());
  }
  return text;
}

bool is_loaded(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

}  // namespace

TEST_CASE("a snapshot has every GPU in CUDA's order, and loads no driver into the caller") {
  on_stand_in("gpu2.speed=2;gpu2.name=Fast;gpu2.capability=8.6;driver=550.163.01;cuda=12040",
              {"CUDA_VISIBLE_DEVICES=1"}, [] {
                const reins::snapshot taken = take_snapshot();
                CHECK(taken.os == "linux");
                CHECK(taken.driver.present == true);
                CHECK(taken.driver.stub == false);
                CHECK(taken.driver.version == "550.163.01");
                CHECK(taken.driver.cuda == "12.4");
                CHECK(taken.driver.start == cuda_start::returned);
                CHECK(taken.driver.error == 0);
                CHECK(places(taken) == "2 0 1 3");
                CHECK(taken.gpus_ordered);
                CHECK(taken.gpus->front().name == "Fast");
                CHECK(taken.gpus->front().capability->minor_version == 6);
                CHECK(taken.environment->mask == "1");
                CHECK(!taken.build);

                CHECK(!is_loaded("libcuda.so.1"));
                CHECK(!is_loaded("libnvidia-ml.so.1"));
                CHECK(no_child_is_left());
                CHECK(support::cuda_shows() == "0");
              });
}

TEST_CASE("libcuda's own version is that of the file that the loader's link leads to") {
  const support::fake_machine scratch("", "");
  const std::filesystem::path file = scratch.path("/libcuda.so.550.54.15");
  std::filesystem::copy(REINS_PATH_STAND_IN, scratch.path(""));
  std::filesystem::rename(scratch.path("/libcuda.so.1"), file);
  std::filesystem::create_symlink(file, scratch.path("/libcuda.so.1"));
  // The child makes a folder of its own, so the variables that name the part must not hold this
  // one.
  if (!support::is_isolated()) setenv("LD_LIBRARY_PATH", scratch.path("").c_str(), 1);
  support::isolated({}, [] {
    const reins::driver_facts driver = take_snapshot().driver;
    CHECK(driver.library_version == "550.54.15");
    CHECK(std::filesystem::path(driver.path).filename() == "libcuda.so.550.54.15");
  });
  unsetenv("LD_LIBRARY_PATH");
}

TEST_CASE("where CUDA fails, hangs or crashes, the snapshot keeps all else that was answered") {
  const auto [setting, start, error] =
      GENERATE(table<const char*, cuda_start, int>({{"fail.cuInit=803", cuda_start::returned, 803},
                                                    {"fail.cuInit=3", cuda_start::returned, 3},
                                                    {"hang.cuInit=1", cuda_start::hung, 0},
                                                    {"crash.cuInit=1", cuda_start::crashed, 0}}));
  on_stand_in(std::string("gpu2.speed=2;") + setting, {}, [start = start, error = error] {
    const reins::snapshot taken = take_snapshot(2s);
    CHECK(taken.driver.start == start);
    CHECK(taken.driver.error == error);
    CHECK(taken.driver.cuda == "13.0");
    CHECK(places(taken) == "0 1 2 3");
    CHECK(!taken.gpus_ordered);
    CHECK(no_child_is_left());
  });
}

TEST_CASE("where NVML fails, hangs or crashes, CUDA still lists the GPUs") {
  const auto [setting, error] = GENERATE(table<const char*, int>(
      {{"fail.nvmlInit_v2=18", 18}, {"hang.nvmlInit_v2=1", 10}, {"crash.nvmlInit_v2=1", 999}}));
  on_stand_in(std::string("gpu2.speed=2;") + setting, {}, [error = error] {
    const reins::snapshot taken = take_snapshot(2s);
    CHECK(taken.driver.nvml_error == error);
    CHECK(taken.driver.start == cuda_start::returned);
    CHECK(places(taken) == "2 0 1 3");
    CHECK(taken.gpus_ordered);
  });
}

TEST_CASE("a lost GPU comes after those that CUDA counts, and MIG leaves the order unknown") {
  on_stand_in("count=3;gpu0.state=lost;gpu2.speed=2", {}, [] {
    const reins::snapshot taken = take_snapshot();
    CHECK(places(taken) == "2 1 ?");
    CHECK(taken.gpus->back().access == reins::gpu_access::lost);
  });
  on_stand_in("count=1;gpu0.mig=2", {}, [] {
    const reins::snapshot taken = take_snapshot();
    CHECK(places(taken) == "0 4 5");
    CHECK(taken.gpus->back().mig->gpu_uuid == taken.gpus->front().uuid);
    CHECK(!taken.gpus_ordered);
  });
}

TEST_CASE("a caller in which CUDA has started is not told that the driver fails") {
  on_stand_in("gpu2.speed=2", {}, [] {
    const std::string shown = support::cuda_shows();
    const reins::snapshot taken = take_snapshot();
    CHECK(taken.driver.start == cuda_start::returned);
    CHECK(taken.driver.error == 0);
    CHECK(places(taken) == shown);
    CHECK(taken.gpus_ordered);
  });
  on_stand_in("gpu2.speed=2", {"CUDA_VISIBLE_DEVICES=3"}, [] {
    support::cuda_shows();
    const reins::snapshot taken = take_snapshot();
    CHECK(places(taken) == "0 1 2 3");
    CHECK(!taken.gpus_ordered);
  });
  on_stand_in("", {"CUDA_VISIBLE_DEVICES=-1"}, [] {
    REQUIRE(support::cuda_shows() == "none");
    const reins::driver_facts driver = take_snapshot().driver;
    CHECK(driver.start == cuda_start::unknown);
    CHECK(driver.error == 0);
  });
}

TEST_CASE("a deadline that is not above 0 is refused") {
  CHECK_THROWS_AS(take_snapshot(0s), reins::invalid_request);
}

TEST_CASE("the toolkit's stub on the library path is told from a driver") {
  if (!support::optional(*REINS_PATH_REAL_STUB != '\0', "the toolkit's stubs")) return;
  on_stand_in(
      "", {},
      [] {
        const reins::driver_facts driver = take_snapshot().driver;
        CHECK(driver.stub == true);
        CHECK(driver.absent());
        CHECK(driver.path == std::filesystem::canonical(REINS_PATH_REAL_STUB "/libcuda.so.1"));
        CHECK(support::cu().cuInit(0) == CUDA_ERROR_STUB_LIBRARY);
      },
      {REINS_PATH_REAL_STUB});
}

TEST_CASE("this machine's toolkit and cuDNN are read as they tell of themselves") {
  if (!support::optional(*REINS_PATH_NVCC != '\0', "nvcc")) return;
  const auto toolkit = std::filesystem::canonical(REINS_PATH_NVCC).parent_path().parent_path();
  support::isolated({"CUDA_HOME=" + toolkit.string(), "LD_LIBRARY_PATH="}, [&] {
    const reins::snapshot taken = take_snapshot();
    CHECK(taken.toolkit == support::nvcc_release());

    const std::string cudnn = toolkit / "lib64/libcudnn.so";
    if (!support::optional(std::filesystem::exists(cudnn), "cuDNN in the toolkit")) return;
    auto* const property = support::loaded(cudnn.c_str()).find<int(int, int*)>("cudnnGetProperty");
    std::string loaded;
    for (int field = 0; field < 3; ++field) {
      int number = -1;
      REQUIRE(property(field, &number) == 0);
      loaded += (field == 0 ? "" : ".") + std::to_string(number);
    }
    CHECK(taken.cudnn == loaded);
    const std::string compiled = support::output_of(
        "echo CUDNN_MAJOR CUDNN_MINOR CUDNN_PATCHLEVEL | cpp -P -imacros cudnn.h -I'" +
        (toolkit / "include").string() + "' | tail -n 1 | tr ' ' .");
    CHECK(taken.cudnn_headers + '\n' == compiled);
  });
}
