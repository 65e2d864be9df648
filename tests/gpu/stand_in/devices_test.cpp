#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "gpu/stand_in/harness.hpp"

using harness::on_machine;

namespace {

/// The last byte of each visible device's UUID, which for a whole GPU is its index.
std::vector<int> visible_under(const char* mask) {
  if (mask != nullptr) setenv("CUDA_VISIBLE_DEVICES", mask, 1);
  const CUresult code = REINS_CALL(cuInit, 0);
  if (code == CUDA_ERROR_NO_DEVICE || code == CUDA_ERROR_INVALID_DEVICE) return {};
  int count = 0;
  REINS_OK(cuDeviceGetCount, &count);
  std::vector<int> serials;
  for (int i = 0; i < count; ++i) {
    CUuuid uuid{};
    REINS_OK(cuDeviceGetUuid_v2, &uuid, i);
    serials.push_back(uuid.bytes[15]);
  }
  return serials;
}

/// The wait status of a forked child that exits with what `body` returns.
int in_fork(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, SIG_DFL);
    _exit(body());
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

TEST_CASE("the stand-in needs cuInit for all but its version and error names") {
  on_machine("", [] {
    int number = 0;
    const char* name = nullptr;
    CHECK(REINS_CALL(cuDeviceGetCount, &number) == CUDA_ERROR_NOT_INITIALIZED);
    CHECK(REINS_CALL(cuInit, 1) == CUDA_ERROR_INVALID_VALUE);
    REINS_OK(cuDriverGetVersion, &number);
    CHECK(number == 13000);
    REINS_OK(cuGetErrorName, CUDA_ERROR_NO_DEVICE, &name);
    CHECK(std::string(name) == "CUDA_ERROR_NO_DEVICE");
  });
}

TEST_CASE("the stand-in enumerates by the mask, the order and the MIG rules") {
  struct row {
    std::string machine;
    const char* mask;
    std::vector<int> visible;
  };
  const std::vector<row> rows{
      {"", nullptr, {0, 1, 2, 3}},
      {"", "", {}},
      {"", "2,1", {2, 1}},
      {"", "0,2,-1,1", {0, 2}},
      {"", "1gpu2, +3,-0", {1, 3, 0}},
      {"", "0, 1, 2, 1", {}},
      {"", "99999999999999999999", {}},
      {"", "GPU-b3,GPU-a,GPU-c4", {2}},
      {"", "GPU-b3,GPU-c4,GPU-b", {}},
      {"", "0,GPU-b3", {0}},
      {"", "0x1,5,0", {0}},
      {"", "GPU-B-3, GPU-c4", {2}},
      {"", "GPU-b3000000-0000-0000-0000-000000000002x,GPU-c4x", {2}},
      {"", "MIG-b3000000-0000-0000-0000-000000000002", {2}},
      {"count=16", "GPU-b3, 1", {2}},
      {"gpu2.speed=2", "0,1", {2, 0}},
      {"gpu0.state=lost;gpu2.state=forbidden", nullptr, {1, 3}},
      {"gpu1.mig=2", nullptr, {0, 4, 5, 2, 3}},
      {"gpu1.mig=2", "MIG-e6,MIG-d5", {5, 4}},
      {"gpu1.mig=2;driver=550.54.14", nullptr, {4}},
      {"gpu0.mig=2;driver=450.80.02", "MIG-d5", {}},
      {"gpu0.mig=2;driver=450.80.02", "MIG-GPU-a1000000-0000-0000-0000-000000000000/2/0", {5}},
  };
  for (std::size_t i = 0; i < rows.size(); ++i) {
    on_machine(
        rows[i].machine, [&] { CHECK(visible_under(rows[i].mask) == rows[i].visible); },
        REINS_PATH_STAND_IN, static_cast<int>(i));
  }
}

TEST_CASE("the stand-in does not start under a mask with a repeat") {
  on_machine("", [] {
    setenv("CUDA_VISIBLE_DEVICES", "0,0", 1);
    CHECK(REINS_CALL(cuInit, 0) == CUDA_ERROR_INVALID_DEVICE);
  });
}

TEST_CASE("the stand-in reads its variables once") {
  on_machine("gpu2.speed=2", [] {
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    CHECK(visible_under("0") == std::vector{0});
    CHECK(visible_under("1,2") == std::vector{0});
  });
  on_machine("", [] {
    int count = 0;
    CHECK(visible_under("-1").empty());
    CHECK(visible_under("0").empty());
    CHECK(REINS_CALL(cuDeviceGetCount, &count) == CUDA_ERROR_NOT_INITIALIZED);
  });
}

TEST_CASE("the stand-in works in a child forked before cuInit, and not after") {
  on_machine("", [] {
    auto* const init = harness::find<decltype(cuInit)>("cuInit");
    CHECK(in_fork([&] { return init(0); }) == 0);
    REQUIRE(init(0) == 0);
    const int status = in_fork([&] { return init(0); });
    CHECK(WEXITSTATUS(status) == CUDA_ERROR_NOT_INITIALIZED);
  });
}

TEST_CASE("the stand-in aborts on a setting it does not know") {
  on_machine("", [] {
    for (const char* bad : {"cuont=1", "gpu0.colour=red", "count=17", "fail.cuNothing=1", "cuda"}) {
      const int status = in_fork([&] { return REINS_CALL(stand_in_set, bad), 0; });
      CHECK(WTERMSIG(status) == SIGABRT);
    }
  });
}

TEST_CASE("the stand-in fails and hangs where it is told to, and counts calls") {
  on_machine("fail.cuInit=803@2", [] {
    CHECK(REINS_CALL(cuInit, 0) == CUDA_SUCCESS);
    CHECK(REINS_CALL(cuInit, 0) == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    CHECK(REINS_CALL(cuInit, 0) == CUDA_SUCCESS);
    REINS_CALL(stand_in_set, "fail.cuInit=999@1");
    CHECK(REINS_CALL(cuInit, 0) == CUDA_ERROR_UNKNOWN);
    CHECK(REINS_CALL(stand_in_calls, "cuInit") == 4);

    REINS_CALL(stand_in_set, "hang.cuInit=1");
    const int status = in_fork([] { return alarm(1), REINS_CALL(cuInit, 0); });
    CHECK(WTERMSIG(status) == SIGALRM);
  });
}

TEST_CASE("the stand-in's primary context takes flags without starting") {
  on_machine("", [] {
    unsigned flags = 0;
    int active = 1;
    REINS_OK(cuInit, 0);
    CHECK(REINS_CALL(cuDevicePrimaryCtxSetFlags, 0, 3) == CUDA_ERROR_INVALID_VALUE);
    REINS_OK(cuDevicePrimaryCtxSetFlags, 0, CU_CTX_SCHED_BLOCKING_SYNC);
    REINS_OK(cuDevicePrimaryCtxGetState, 0, &flags, &active);
    CHECK(flags == CU_CTX_SCHED_BLOCKING_SYNC);
    CHECK(active == 0);
    CHECK(REINS_CALL(cuDevicePrimaryCtxRelease, 0) == CUDA_ERROR_INVALID_CONTEXT);
  });
}

TEST_CASE("the stand-in's contexts belong to threads and end with their last release") {
  on_machine("gpu1.mode=prohibited;gpu2.mode=exclusive;gpu2.processes=1", [] {
    CUcontext context = harness::start_context();
    CUresult elsewhere = CUDA_SUCCESS;
    std::thread([&] { elsewhere = REINS_CALL(cuStreamQuery, nullptr); }).join();
    CHECK(elsewhere == CUDA_ERROR_INVALID_CONTEXT);
    CHECK(REINS_CALL(cuCtxDestroy, context) == CUDA_ERROR_INVALID_CONTEXT);
    CHECK(REINS_CALL(cuDevicePrimaryCtxRetain, &context, 1) == CUDA_ERROR_UNKNOWN);
    CHECK(REINS_CALL(cuDevicePrimaryCtxRetain, &context, 2) == CUDA_ERROR_DEVICE_UNAVAILABLE);

    CUstream stream = nullptr;
    REINS_OK(cuStreamCreate, &stream, 0);
    CHECK(REINS_CALL(stand_in_live_objects, ) == 2);
    REINS_OK(cuDevicePrimaryCtxRelease, 0);
    CHECK(REINS_CALL(stand_in_live_objects, ) == 0);
    CHECK(REINS_CALL(cuStreamQuery, stream) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(REINS_CALL(cuStreamQuery, nullptr) == CUDA_ERROR_CONTEXT_IS_DESTROYED);
  });
}

TEST_CASE("the stand-in's plain names keep their old behaviour") {
  on_machine("", [] {
    harness::start_context();
    unsigned address = 0;
    CHECK(harness::find<int(unsigned*, unsigned)>("cuMemAlloc")(&address, 8) == 201);
    CHECK(harness::find<int(int, unsigned)>("cuDevicePrimaryCtxSetFlags")(0, 4) == 708);
    CHECK(REINS_CALL(cuDevicePrimaryCtxSetFlags, 0, 4) == CUDA_SUCCESS);
  });
}

TEST_CASE("the old stand-in lacks what came after CUDA 10.2") {
  const auto body = [] {
    int version = 0;
    REINS_OK(cuDriverGetVersion, &version);
    CHECK(version == 10020);
    CHECK(harness::address_of("nvmlDeviceGetMemoryInfo") != nullptr);
    for (const char* name : {"cuDevicePrimaryCtxSetFlags_v2", "cuDeviceGetUuid_v2",
                             "nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetMigMode"}) {
      CHECK(harness::address_of(name) == nullptr);
    }
  };
  on_machine("", body, REINS_PATH_STAND_IN_OLD);
}

TEST_CASE("the stand-in's device memory is bounded, and out of the host's reach") {
  on_machine("gpu0.total_mib=1024", [] {
    harness::start_context();
    CUdeviceptr block = 0;
    CHECK(REINS_CALL(cuMemAlloc, &block, 0) == CUDA_ERROR_INVALID_VALUE);
    CHECK(REINS_CALL(cuMemAlloc, &block, 1 << 30) == CUDA_ERROR_OUT_OF_MEMORY);
    REINS_OK(cuMemAlloc, &block, 16);
    CHECK(REINS_CALL(cuMemsetD8, block + 1, 0, 16) == CUDA_ERROR_INVALID_VALUE);
    CHECK(REINS_CALL(cuMemFree, block + 1) == CUDA_ERROR_INVALID_VALUE);

    // The kernel reports an unreadable address as an error, where a load would end the process.
    int ends[2] = {};
    REQUIRE(pipe(ends) == 0);
    CHECK(write(ends[1], reinterpret_cast<void*>(block), 1) == -1);  // NOLINT(*-int-to-ptr)

    unsigned type = 0;
    REINS_OK(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, block + 15);
    CHECK(type == CU_MEMORYTYPE_DEVICE);
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void* result = &type;
    CHECK(REINS_CALL(cuPointerGetAttribute, &type, attribute, block + 16) == 1);
    REINS_OK(cuPointerGetAttributes, 1, &attribute, &result, block + 16);
    CHECK(type == 0);
    REINS_OK(cuMemFree, block);
    CHECK(REINS_CALL(cuMemFree, block) == CUDA_ERROR_INVALID_VALUE);
  });
}
