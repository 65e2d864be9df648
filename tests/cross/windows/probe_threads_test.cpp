// The probes where there is no fork, so that they run on threads of this process.
#include <filesystem>

#include <reins/reins.hpp>

#include "support/machines.hpp"
#include "support/on_stand_in.hpp"
#include "unit/versions/made_folder.hpp"
#include "unit/versions/made_gpu_code.hpp"

using namespace std::chrono_literals;
using namespace support;

static_assert(!reins::detail::child_is_a_process);

TEST_CASE("without fork, a snapshot has the driver and the GPUs, and CUDA is not started") {
  on_stand_in("count=2;gpu1.speed=2;driver=551.61;cuda=12040", {"CUDA_VISIBLE_DEVICES=0"}, [] {
    const reins::snapshot taken = reins::take_snapshot();
    CHECK(calls("cuInit") == 0);
    CHECK(taken.os == "windows");
    CHECK_FALSE(taken.container);
    CHECK(taken.driver.version == "551.61");
    CHECK(taken.driver.cuda == "12.4");
    CHECK(taken.driver.start == reins::cuda_start::unknown);
    CHECK(taken.gpus.value().size() == 2);
    CHECK_FALSE(taken.gpus_ordered);
    CHECK(taken.environment.value().mask == "0");
    CHECK_FALSE(taken.build);

    CHECK(cuda_shows() == "1");
    CHECK(reins::take_snapshot().driver.start == reins::cuda_start::returned);
  });
}

TEST_CASE("without fork or a driver, the GPUs are unknown") {
  isolated({}, [] {
    const reins::snapshot taken = reins::take_snapshot();
    CHECK(taken.driver.absent());
    CHECK_FALSE(taken.gpus);
    CHECK_THROWS_WITH(reins::limits{reins::require_compatible({"trainer", "", "12.4"})},
                      containing("finds no nvcuda.dll"));
  });
}

TEST_CASE("without fork, require_compatible judges the versions and says what it left out") {
  on_stand_in("driver=528.02;cuda=12000;hang.cuInit=1", {}, [] {
    const auto needing = [](const char* cuda) {
      return reins::require_compatible({"trainer", "", cuda, "", {"sm_90"}});
    };
    const reins::limits limits{reins::visible_gpus{1}, needing("12.4")};
    const reins::report_line line = line_of(limits.report(), "compatibility", "");
    CHECK(line.outcome == reins::outcome::note);
    CHECK_THAT(line.actual, containing("whether CUDA starts is not checked"));
    set("driver=526.98;cuda=11080");
    CHECK_THROWS_WITH(reins::limits{needing("12.4")}, containing("needs driver 527.41"));
  });
}

TEST_CASE("without fork, or_cpu takes the CPU where NVML or the mask shows no GPU") {
  const auto check = [] {
    const reins::require_compatible needed({"trainer", "", "12.4"});
    CHECK_THROWS_AS(reins::limits{needed}, reins::incompatible_gpu);
    CHECK_THAT(reins::limits{needed.or_cpu()}.report().text(), containing("can use no GPU"));
  };
  on_stand_in("count=0", {}, check);
  on_stand_in("", {"CUDA_VISIBLE_DEVICES=7"}, check);
}

TEST_CASE("without fork, a driver or NVML that hangs is given up at the deadline") {
  for (const std::string symbol : {"cuDriverGetVersion", "nvmlInit_v2"}) {
    on_stand_in("hang." + symbol + "=1", {}, [] {
      CHECK_THROWS_WITH((reins::limits{reins::visible_gpus{0}, reins::require_compatible{300ms}}),
                        containing("driver_hung"));
      CHECK(variable("CUDA_VISIBLE_DEVICES") == std::nullopt);
    });
  }
}

TEST_CASE("without fork, a choice that needs CUDA's order is refused with the way round") {
  on_stand_in("gpu1.load=9;gpu2.speed=2", {"CUDA_VISIBLE_DEVICES=1,2"}, [] {
    CHECK_THROWS_WITH(reins::limits{reins::visible_gpus::least_busy()},
                      containing("set CUDA_DEVICE_ORDER=PCI_BUS_ID"));
    CHECK(calls("cuInit") == 0);
    set_variable("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    const reins::limits limits{reins::visible_gpus::least_busy()};
    CHECK(cuda_shows() == "2");
  });
}

TEST_CASE("a LibTorch for Windows that is loaded is read from its DLLs") {
  const made_folder disk;
  disk.write("/build-version", "2.6.0+cu124\r\n");
  disk.write("/lib/torch_cuda.dll", made_dll(made_module({{61}, {86}})));
  std::filesystem::copy_file(REINS_PATH_STAND_IN "/stand_in_common.dll",
                             disk.path() + "/lib/c10.dll");
  void* const core = open_library((disk.path() + "/lib/c10.dll").c_str());
  CHECK(reins::take_snapshot().build.value().cuda == "none");

  disk.write("/lib/c10_cuda.dll", "");
  const reins::build_facts build = reins::take_snapshot().build.value();
  CHECK(build.name + ' ' + build.version == "libtorch 2.6.0+cu124");
  CHECK(build.cuda != "none");
  CHECK(build.architectures == std::vector<std::string>{"sm_61", "sm_86"});
  CHECK_THROWS_WITH(reins::read_binary(disk.path() + "/build-version"),
                    containing("not a Windows"));
  CHECK_THROWS_WITH(reins::read_libraries(disk.path() + "/lib/c10.dll"), containing("only Linux"));
  close_library(core);
}
