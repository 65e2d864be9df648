#include <nvml.h>

#include "gpu/stand_in/mapping.hpp"

using namespace harness;

namespace {

constexpr CUresult invalid = CUDA_ERROR_INVALID_VALUE;

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  REINS_OK(cuMemGetInfo, &free, &total);
  return free;
}

template <class Value>
Value attribute(CUdeviceptr address, CUpointer_attribute which) {
  Value value{};
  void* place = &value;
  REINS_OK(cuPointerGetAttributes, 1, &which, &place, address);
  return value;
}

}  // namespace

TEST_CASE("the stand-in's settings give each GPU its granule, or no virtual memory") {
  on_machine("gpu1.granule_kib=64;gpu2.vmm=0", [] {
    REINS_OK(cuInit, 0);
    for (const CUdevice device : {0, 1, 2}) {
      const CUmemAllocationProp properties = memory_on(device);
      int supported = -1;
      std::size_t size = 0;
      CUmemGenericAllocationHandle handle = 0;
      const CUresult expected = device == 2 ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
      REINS_OK(cuDeviceGetAttribute, &supported,
               CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device);
      CHECK(supported == (device == 2 ? 0 : 1));
      CHECK(REINS_CALL(cuMemCreate, &handle, granule, &properties, 0) == expected);
      CHECK(REINS_CALL(cuMemGetAllocationGranularity, &size, &properties,
                       CU_MEM_ALLOC_GRANULARITY_MINIMUM) == expected);
      if (device < 2) CHECK(size == (device == 0 ? granule : 65536));
    }
  });
  on_machine("count=1;gpu0.vmm=0", [] {
    REINS_OK(cuInit, 0);
    CUdeviceptr start = 0;
    CHECK(REINS_CALL(cuMemAddressReserve, &start, granule, 0, 0, 0) == CUDA_ERROR_NOT_SUPPORTED);
  });
}

TEST_CASE("the stand-in checks what is reserved and created") {
  on_machine("", [] {
    REINS_OK(cuInit, 0);
    CUdeviceptr start = 0;
    CHECK(REINS_CALL(cuMemAddressReserve, &start, 100, 0, 0, 0) == invalid);
    CHECK(REINS_CALL(cuMemAddressReserve, &start, granule, 3 * granule, 0, 0) == invalid);
    CHECK(REINS_CALL(cuMemAddressReserve, &start, granule, 0, 0, 1) == invalid);
    CHECK(REINS_CALL(cuMemAddressReserve, &start, mib << 40, 0, 0, 0) == CUDA_ERROR_OUT_OF_MEMORY);
    REINS_OK(cuMemAddressReserve, &start, 2 * granule, 64 * mib, 0, 0);
    CHECK(start % (128 * mib) == 64 * mib);
    CHECK(REINS_CALL(cuMemAddressFree, start, granule) == invalid);
    REINS_OK(cuMemAddressFree, start, 2 * granule);
    CHECK(REINS_CALL(cuMemAddressFree, start, 2 * granule) == invalid);

    CUmemGenericAllocationHandle handle = 0;
    CUmemAllocationProp properties = memory_on(0);
    CHECK(REINS_CALL(cuMemCreate, &handle, mib, &properties, 0) == invalid);
    CHECK(REINS_CALL(cuMemCreate, &handle, granule, &properties, 1) == invalid);
    properties.location.id = 9;
    CHECK(REINS_CALL(cuMemCreate, &handle, granule, &properties, 0) == CUDA_ERROR_INVALID_DEVICE);
    properties = {};
    CHECK(REINS_CALL(cuMemCreate, &handle, granule, &properties, 0) == invalid);
    CHECK(REINS_CALL_BARE(stand_in_live_objects) == 0);
  });
}

TEST_CASE("the stand-in maps only free, reserved granules, and unmaps only whole mappings") {
  on_machine("", [] {
    start_context();
    const CUdeviceptr start = reserve(5 * granule);
    const auto pair = create(2 * granule);
    const auto map = [&](std::size_t at, std::size_t size = 2 * granule, std::size_t offset = 0) {
      return REINS_CALL(cuMemMap, start + at, size, offset, pair, 0);
    };
    CHECK(map(mib) == invalid);
    CHECK(map(0, mib) == invalid);
    CHECK(map(0, 3 * granule) == invalid);
    CHECK(map(0, granule, granule) == invalid);
    CHECK(map(4 * granule) == invalid);
    CHECK(map(5 * granule) == invalid);
    REQUIRE(map(granule) == 0);
    for (const std::size_t at : {std::size_t{0}, granule, 2 * granule}) CHECK(map(at) == invalid);
    REQUIRE(map(3 * granule) == 0);

    CHECK(REINS_CALL(cuMemUnmap, start + granule, granule) == invalid);
    CHECK(REINS_CALL(cuMemUnmap, start + granule, 3 * granule) == invalid);
    CHECK(REINS_CALL(cuMemUnmap, start, 5 * granule) == invalid);
    CHECK(grant(start, 5 * granule) == invalid);
    CHECK(REINS_CALL(cuMemFree, start + granule) == invalid);
    CHECK(REINS_CALL(cuMemAddressFree, start, 5 * granule) == invalid);
    CHECK(REINS_CALL(stand_in_live, "mappings") == 2);
    REINS_OK(cuMemUnmap, start + granule, 4 * granule);
    REINS_OK(cuMemAddressFree, start, 5 * granule);
  });
}

TEST_CASE("the stand-in frees a handle's memory once it is both unmapped and released") {
  on_machine("gpu0.total_mib=260", [] {
    start_context();
    const CUdeviceptr start = reserve(2 * granule);
    const auto first = create();
    const auto second = create();
    const CUmemAllocationProp properties = memory_on(0);
    CUmemGenericAllocationHandle handle = 0;
    CHECK(REINS_CALL(cuMemCreate, &handle, granule, &properties, 0) == CUDA_ERROR_OUT_OF_MEMORY);
    attach(start, first);
    REINS_OK(cuMemRelease, first);
    CHECK(free_bytes() == 0);
    CHECK(REINS_CALL(cuMemRelease, first) == invalid);
    CHECK(REINS_CALL(cuMemMap, start + granule, granule, 0, first, 0) == invalid);

    void* const inside = reinterpret_cast<void*>(start + 5);  // NOLINT(performance-no-int-to-ptr)
    REINS_OK(cuMemRetainAllocationHandle, &handle, inside);
    CHECK(handle == first);
    REINS_OK(cuMemUnmap, start, granule);
    CHECK(REINS_CALL(cuMemRetainAllocationHandle, &handle, inside) == invalid);
    CHECK(free_bytes() == 0);
    REINS_OK(cuMemRelease, first);
    CHECK(free_bytes() == granule);

    attach(start, second);
    REINS_OK(cuMemRelease, second);
    REINS_OK(cuMemUnmap, start, granule);
    CHECK(free_bytes() == 2 * granule);
  });
}

TEST_CASE("mapped memory shows in the stand-in's NVML and pointer attributes") {
  on_machine("", [] {
    start_context();
    const CUdeviceptr start = reserve(4 * granule);
    attach(start + granule, create());
    nvmlDevice_t device = nullptr;
    nvmlMemory_t memory{};
    nvmlProcessInfo_t process{};
    unsigned count = 1;
    REQUIRE(REINS_CALL_BARE(nvmlInit) == 0);
    REINS_OK(nvmlDeviceGetHandleByIndex, 0, &device);
    REINS_OK(nvmlDeviceGetMemoryInfo, device, &memory);
    REINS_OK(nvmlDeviceGetComputeRunningProcesses, device, &count, &process);
    CHECK(memory.used == 258 * mib);
    CHECK(process.usedGpuMemory == 258 * mib);

    const CUdeviceptr inside = start + granule + 8;
    CHECK(attribute<unsigned>(start, CU_POINTER_ATTRIBUTE_MAPPED) == 0);
    CHECK(attribute<unsigned>(inside, CU_POINTER_ATTRIBUTE_MAPPED) == 1);
    CHECK(attribute<unsigned>(inside, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == CU_MEMORYTYPE_DEVICE);
    CHECK(attribute<int>(inside, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) == 0);
    CHECK(attribute<CUdeviceptr>(inside, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) == start);
    CHECK(attribute<std::size_t>(inside, CU_POINTER_ATTRIBUTE_RANGE_SIZE) == 4 * granule);
    CHECK(attribute<std::size_t>(inside, CU_POINTER_ATTRIBUTE_MAPPING_SIZE) == granule);
  });
}

TEST_CASE("a handle's contents follow it on the stand-in, and its access does not") {
  on_machine("", [] {
    start_context();
    const CUdeviceptr start = reserve(2 * granule);
    const CUdeviceptr moved = start + granule;
    const auto handle = create();
    attach(start, handle);
    REINS_OK(cuMemsetD32, start + 8, 42, 1);
    CHECK(word_at(start) == 0xa5a5a5a5);
    REINS_OK(cuMemUnmap, start, granule);
    REINS_OK(cuMemMap, moved, granule, 0, handle, 0);

    const CUmemLocation location = memory_on(0).location;
    unsigned long long flags = 9;
    REINS_OK(cuMemGetAccess, &flags, &location, moved);
    CHECK(flags == CU_MEM_ACCESS_FLAGS_PROT_NONE);
    CHECK(REINS_CALL(cuMemcpyDtoH, &flags, moved, 4) == invalid);
    REQUIRE(grant(moved, granule, CU_MEM_ACCESS_FLAGS_PROT_READ) == 0);
    REINS_OK(cuMemGetAccess, &flags, &location, moved);
    CHECK(flags == CU_MEM_ACCESS_FLAGS_PROT_READ);
    CHECK(word_at(moved + 8) == 42);
    CHECK(REINS_CALL(cuMemsetD8, moved, 0, 1) == invalid);
  });
}
