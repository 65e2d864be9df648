// Short forms of the calls that tests of virtual memory repeat.
#pragma once

#include "gpu/stand_in/harness.hpp"

namespace harness {

inline constexpr std::size_t mib = 1 << 20;
inline constexpr std::size_t granule = 2 * mib;

inline CUmemAllocationProp memory_on(CUdevice device) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  return properties;
}

inline CUdeviceptr reserve(std::size_t size) {
  CUdeviceptr address = 0;
  REINS_OK(cuMemAddressReserve, &address, size, 0, 0, 0);
  return address;
}

inline CUmemGenericAllocationHandle create(std::size_t size = granule, CUdevice device = 0) {
  const CUmemAllocationProp properties = memory_on(device);
  CUmemGenericAllocationHandle handle = 0;
  REINS_OK(cuMemCreate, &handle, size, &properties, 0);
  return handle;
}

inline CUresult grant(CUdeviceptr address, std::size_t size,
                      CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
                      CUdevice device = 0) {
  const CUmemAccessDesc access{memory_on(device).location, flags};
  return REINS_CALL(cuMemSetAccess, address, size, &access, 1);
}

/// Maps a granule, for the first device to read and write.
inline void attach(CUdeviceptr address, CUmemGenericAllocationHandle handle) {
  REINS_OK(cuMemMap, address, granule, 0, handle, 0);
  REQUIRE(grant(address, granule) == 0);
}

/// A reservation in which each granule is attached to a handle that was then released.
inline CUdeviceptr mapped_range(std::size_t granules) {
  const CUdeviceptr start = reserve(granules * granule);
  for (std::size_t i = 0; i < granules; ++i) {
    const CUmemGenericAllocationHandle handle = create();
    attach(start + i * granule, handle);
    REINS_OK(cuMemRelease, handle);
  }
  return start;
}

inline std::uint32_t word_at(CUdeviceptr address) {
  std::uint32_t value = 0;
  REINS_OK(cuMemcpyDtoH, &value, address, sizeof value);
  return value;
}

/// Adds one to the 32 bits at its argument.
inline CUfunction increment_kernel() {
  return compile("ld.global.u32 %r0, [%rd0]; add.u32 %r0, %r0, 1; st.global.u32 [%rd0], %r0;");
}

}  // namespace harness
