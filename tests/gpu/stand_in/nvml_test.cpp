#include <nvml.h>
#include <unistd.h>

#include <array>

#include "gpu/stand_in/harness.hpp"
#include "gpu/stand_in/mapping.hpp"

using harness::mib;
using harness::on_machine;

namespace {

nvmlDevice_t open_gpu(unsigned index) {
  nvmlDevice_t device = nullptr;
  REINS_OK(nvmlInit, );
  REINS_OK(nvmlDeviceGetHandleByIndex, index, &device);
  return device;
}

/// The distance in bytes between the pids of two entries that `symbol` writes.
std::size_t entry_size(const char* symbol) {
  std::array<unsigned, 32> words{};
  unsigned count = 2;
  auto* const list = harness::find<int(nvmlDevice_t, unsigned*, void*)>(symbol);
  REQUIRE(list(open_gpu(0), &count, words.data()) == 0);
  std::size_t next = 1;
  while (words.at(next) != words[0] + 1) ++next;
  return next * sizeof(unsigned);
}

}  // namespace

TEST_CASE("the stand-in NVML counts GPUs that it cannot open, and ignores the mask") {
  on_machine("gpu1.state=lost;gpu2.state=forbidden", [] {
    setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
    unsigned count = 0;
    CHECK(REINS_CALL(nvmlDeviceGetCount, &count) == NVML_ERROR_UNINITIALIZED);
    nvmlDevice_t device = open_gpu(3);
    REINS_OK(nvmlDeviceGetCount, &count);
    CHECK(count == 4);
    CHECK(REINS_CALL(nvmlDeviceGetHandleByIndex, 1, &device) == NVML_ERROR_GPU_IS_LOST);
    CHECK(REINS_CALL(nvmlDeviceGetHandleByIndex, 2, &device) == NVML_ERROR_NO_PERMISSION);

    char uuid[41];
    CHECK(REINS_CALL(nvmlDeviceGetUUID, device, uuid, 40) == NVML_ERROR_INSUFFICIENT_SIZE);
    REINS_OK(nvmlDeviceGetUUID, device, uuid, 41);
    CHECK(std::string(uuid) == "GPU-c4000000-0000-0000-0000-000000000003");
    REINS_OK(nvmlShutdown, );
    CHECK(REINS_CALL(nvmlDeviceGetCount, &count) == NVML_ERROR_UNINITIALIZED);
  });
}

TEST_CASE("the stand-in NVML sees the driver's context and allocations") {
  on_machine("gpu0.used_mib=100;gpu0.processes=1;pid_offset=7", [] {
    nvmlDevice_t device = open_gpu(0);
    harness::start_context();
    CUdeviceptr block = 0;
    REINS_OK(cuMemAlloc, &block, 10 * mib);

    nvmlMemory_v2_t memory{};
    CHECK(REINS_CALL(nvmlDeviceGetMemoryInfo_v2, device, &memory) ==
          NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
    memory.version = 40 + (2 << 24);
    REINS_OK(nvmlDeviceGetMemoryInfo_v2, device, &memory);
    CHECK(memory.used == (100 + 256 + 10) * mib);

    std::array<nvmlProcessInfo_t, 2> list{};
    unsigned count = 2;
    REINS_OK(nvmlDeviceGetComputeRunningProcesses, device, &count, list.data());
    CHECK(list[1].pid == static_cast<unsigned>(getpid() + 7));
    CHECK(list[1].usedGpuMemory == (256 + 10) * mib);
  });
}

TEST_CASE("the stand-in NVML's process entries have the size of their symbol and driver") {
  on_machine("gpu0.processes=2", [] {
    CHECK(entry_size("nvmlDeviceGetComputeRunningProcesses") == 16);
    CHECK(entry_size("nvmlDeviceGetComputeRunningProcesses_v3") == 24);
    REINS_CALL(stand_in_set, "driver=535.54.03");
    CHECK(entry_size("nvmlDeviceGetComputeRunningProcesses_v3") == 32);
    REINS_CALL(stand_in_set, "driver=535.104.05");
    CHECK(entry_size("nvmlDeviceGetComputeRunningProcesses_v3") == 24);
  });
}

TEST_CASE("the stand-in NVML's process list can outgrow a buffer, once") {
  on_machine("gpu0.processes=2;processes_grow=1", [] {
    nvmlDevice_t device = open_gpu(0);
    std::array<nvmlProcessInfo_t, 3> list{};
    unsigned count = 0;
    const auto read = [&] {
      return REINS_CALL(nvmlDeviceGetComputeRunningProcesses, device, &count, list.data());
    };
    CHECK(read() == NVML_ERROR_INSUFFICIENT_SIZE);
    REQUIRE(count == 2);
    CHECK(read() == NVML_ERROR_INSUFFICIENT_SIZE);
    REQUIRE(count == 3);
    CHECK(read() == NVML_SUCCESS);
  });
}

TEST_CASE("the stand-in NVML lists MIG instances, and gives no load for their GPU") {
  on_machine("gpu1.mig=2", [] {
    nvmlDevice_t device = open_gpu(1);
    nvmlDevice_t instance = nullptr;
    nvmlUtilization_t load{};
    CHECK(REINS_CALL(nvmlDeviceGetUtilizationRates, device, &load) == NVML_ERROR_NOT_SUPPORTED);
    CHECK(REINS_CALL(nvmlDeviceGetMigDeviceHandleByIndex, device, 2, &instance) ==
          NVML_ERROR_NOT_FOUND);
    REINS_OK(nvmlDeviceGetMigDeviceHandleByIndex, device, 1, &instance);
    char uuid[96];
    REINS_OK(nvmlDeviceGetUUID, instance, uuid, sizeof uuid);
    CHECK(std::string(uuid) == "MIG-e6000000-0000-0000-0000-000000000005");
  });
}
