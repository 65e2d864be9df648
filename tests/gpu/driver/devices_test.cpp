#include <reins/gpu/view.hpp>

#include "support/machines.hpp"
#include "support/on_stand_in.hpp"

using namespace std::chrono_literals;
using namespace support;
using machines::positions;

namespace {

constexpr std::uint64_t mib = 1U << 20U;

}  // namespace

TEST_CASE("devices are listed in full, with CUDA untouched and NVML shut down again") {
  on_stand_in(
      "gpu1.name=Stand-in B;gpu1.capability=8.6;gpu1.total_mib=1000;gpu1.reserved_mib=100;"
      "gpu1.used_mib=600;gpu1.load=35;gpu1.processes=2;gpu2.mode=exclusive",
      {"CUDA_VISIBLE_DEVICES=3"}, [] {
        const reins::gpu_list list = reins::list_gpus();
        REQUIRE(list.gpus.size() == 4);
        CHECK(list.complete);
        CHECK(list.driver_version == "580.65.06");
        const reins::gpu_info& gpu = list.gpus[1];
        CHECK(gpu.index == reins::nvml_index{1});
        CHECK_FALSE(gpu.mask_index);
        CHECK(gpu.name == "Stand-in B");
        CHECK(gpu.uuid == machines::uuid(1));
        CHECK_THAT(gpu.pci_address, Catch::Matchers::Matches("0000:[0-9a-f]{2}:00\\.0"));
        CHECK(gpu.capability.value().major_version == 8);
        CHECK(gpu.capability.value().minor_version == 6);
        CHECK(gpu.memory.value().total == 1000 * mib);
        CHECK(gpu.memory.value().used == 600 * mib);
        CHECK(gpu.memory.value().free == 300 * mib);
        CHECK(gpu.load == 35);
        CHECK(gpu.processes.value().size() == 2);
        CHECK(list.gpus[2].access == reins::gpu_access::exclusive);
        CHECK(calls("cuInit") == 0);
        CHECK(live_objects() == 0);
      });
}

TEST_CASE("each driver's layout of the process list is read") {
  const auto check = [] {
    const reins::gpu_info gpu = reins::list_gpus().gpus.at(0);
    REQUIRE(gpu.processes.value().size() == 40);
    for (std::uint32_t i = 0; i < 40; ++i) {
      CHECK((*gpu.processes)[i].id == 5000000 + i);
      CHECK((*gpu.processes)[i].bytes == 10 * mib);
    }
    CHECK(gpu.memory.value().used == 400 * mib);
  };
  const std::string busy = "gpu0.processes=40;gpu0.used_mib=400";
  for (const char* driver : {"535.42", "535.43.02", "535.54.03", "535.86.05", "580.65.06"}) {
    on_stand_in(busy + ";driver=" + driver, {}, check);
  }
  on_stand_in(busy, {}, check, old_driver);
  on_stand_in("processes_grow=1", {},
              [] { CHECK_FALSE(reins::list_gpus().gpus.at(0).processes.value().empty()); });
}

TEST_CASE("a lost or forbidden GPU, or a question that fails, does not hide the rest") {
  on_stand_in("gpu0.state=lost;gpu2.state=forbidden;fail.nvmlDeviceGetUtilizationRates=3", {}, [] {
    const reins::gpu_list list = reins::list_gpus();
    REQUIRE(list.gpus.size() == 4);
    CHECK(list.gpus[0].access == reins::gpu_access::lost);
    CHECK(list.gpus[2].access == reins::gpu_access::forbidden);
    CHECK(list.gpus[3].uuid == machines::uuid(3));
    CHECK_FALSE(list.gpus[3].load);
  });
}

TEST_CASE("a lost or forbidden GPU does not hide the rest from CUDA") {
  on_stand_in("gpu0.state=lost;gpu2.state=forbidden", {}, [] {
    reins::gpu_list list = reins::list_gpus();
    CHECK(positions(reins::probe_gpu_view(list).gpus) == "1 3");
  });
}

TEST_CASE("an NVML that does not work is a value") {
  on_stand_in("fail.nvmlInit_v2=18", {}, [] {
    const reins::gpu_list list = reins::list_gpus();
    CHECK_FALSE(list.complete);
    CHECK_THAT(list.problem, containing("differ in version"));
    CHECK(calls("nvmlShutdown") == 0);
  });
}

TEST_CASE("without NVML, CUDA can still be asked") {
  on_stand_in("fail.nvmlInit_v2=18", {"CUDA_VISIBLE_DEVICES=2,1"}, [] {
    reins::gpu_list list = reins::list_gpus();
    CHECK(reins::probe_gpu_view(list).settled());
    REQUIRE(list.gpus.size() == 2);
    CHECK(list.gpus[0].uuid == machines::uuid(2));
    CHECK(list.gpus[0].mask_index == 2);
    CHECK(list.gpus[0].capability.value().major_version == 9);
  });
}

TEST_CASE("MIG instances follow the GPUs") {
  on_stand_in("gpu1.mig=2", {}, [] {
    const reins::gpu_list list = reins::list_gpus();
    REQUIRE(list.gpus.size() == 6);
    CHECK(list.gpus[1].partitioned);
    CHECK(list.gpus[5].uuid == machines::second_instance);
    CHECK(list.gpus[5].index == reins::nvml_index{1});
    CHECK(list.gpus[5].mig.value().gpu_uuid == machines::uuid(1));
    CHECK(list.gpus[5].memory.value().total < list.gpus[1].memory.value().total);
  });
}

TEST_CASE("CUDA's order is known for one GPU or in PCI order, and otherwise once it has started") {
  const auto unasked = [] {
    reins::gpu_list list = reins::list_gpus();
    return positions(reins::current_gpu_view(list).gpus);
  };
  on_stand_in("count=1", {}, [&] { CHECK(unasked() == "0"); });
  on_stand_in("count=3;gpu2.speed=2", {"CUDA_DEVICE_ORDER=PCI_BUS_ID"},
              [&] { CHECK(unasked() == "0 1 2"); });
  on_stand_in("count=3;gpu2.speed=2", {}, [&] {
    CHECK(unasked() == "? ? ?");
    CHECK(cuda_shows() == "2 0 1");
    CHECK(unasked() == "2 0 1");
  });
}

TEST_CASE("CUDA's order among unlike GPUs is asked of a child") {
  on_stand_in("count=3;gpu2.speed=2", {}, [] {
    reins::gpu_list list = reins::list_gpus();
    CHECK(positions(reins::probe_gpu_view(list).gpus) == "2 0 1");
    CHECK(calls("cuInit") == 0);
  });
}

TEST_CASE("a CUDA that hangs or fails in the child leaves the view unsettled") {
  const auto warning = [] {
    reins::gpu_list list = reins::list_gpus();
    const reins::gpu_view view = reins::probe_gpu_view(list, 1s);
    CHECK_FALSE(view.settled());
    return view.warnings.at(0);
  };
  on_stand_in("hang.cuInit=1", {}, [&] { CHECK_THAT(warning(), containing("no answer in 1 s")); });
  on_stand_in("fail.cuInit=802", {}, [&] { CHECK_THAT(warning(), containing("Fabric Manager")); });
}
