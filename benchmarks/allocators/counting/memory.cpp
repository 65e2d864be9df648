// The counting libcuda.so.1: its memory. It keeps nothing on the heap, so that all of the heap's
// growth is the allocator's under test.
#include <cuda.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory_resource>
#include <vector>

#include "ledger.hpp"

counting::ledger counting::seen;

namespace {

using counting::seen;

constexpr std::uint64_t granule = std::uint64_t{2} << 20;
constexpr CUdeviceptr highest_address = CUdeviceptr{1} << 62;

void require(bool condition, const char* fault) {
  if (condition) return;
  std::fprintf(stderr, "the counting driver: %s\n", fault);
  std::abort();
}

class pages final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t) override {
    void* start =
        ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, "the host is out of memory");
    return start;
  }
  void do_deallocate(void* start, std::size_t bytes, std::size_t) override {
    ::munmap(start, bytes);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

/// It is held until it is both released and unmapped.
struct piece {
  std::uint64_t bytes;
  int references;
};

struct device {
  pages upstream;
  std::pmr::unsynchronized_pool_resource pool{&upstream};
  std::pmr::vector<piece> pieces{&pool};  // A handle is an index, plus 1.
  std::pmr::map<CUdeviceptr, CUmemGenericAllocationHandle> mapped{&pool};
  CUdeviceptr lowest_address = highest_address;
};

// An allocator's static destructor may still call the driver.
device& gpu = *new device;

void count() {
  ++seen.calls;
  ++seen.memory_calls;
}

/// Addresses fall, as Linux's do, and no two ranges touch.
CUdeviceptr take_addresses(std::uint64_t bytes, std::uint64_t alignment) {
  alignment = std::max(alignment, granule);
  require(bytes + 2 * alignment < gpu.lowest_address, "it has run out of addresses");
  return gpu.lowest_address = (gpu.lowest_address - bytes - granule) / alignment * alignment;
}

piece& piece_of(CUmemGenericAllocationHandle handle) {
  require(handle - 1 < gpu.pieces.size() && gpu.pieces[handle - 1].references > 0,
          "a handle is not valid");
  return gpu.pieces[handle - 1];
}

CUresult hold(CUmemGenericAllocationHandle* handle, std::uint64_t bytes) {
  if (bytes > seen.capacity - seen.held) return CUDA_ERROR_OUT_OF_MEMORY;
  seen.held += bytes;
  seen.peak = std::max(seen.peak, seen.held);
  gpu.pieces.push_back({bytes, 1});
  *handle = gpu.pieces.size();
  return CUDA_SUCCESS;
}

void drop(CUmemGenericAllocationHandle handle) {
  piece& each = piece_of(handle);
  if (--each.references == 0) seen.held -= each.bytes;
}

/// Returns the size of the mapping.
std::uint64_t unmap(CUdeviceptr address) {
  const auto mapping = gpu.mapped.extract(address);
  require(!mapping.empty(), "no mapping starts at an address that was given back");
  const std::uint64_t bytes = piece_of(mapping.mapped()).bytes;
  drop(mapping.mapped());
  return bytes;
}

}  // namespace

void counting::reset(std::uint64_t capacity) {
  require(seen.held == 0, "an allocator has ended, and still holds memory");
  seen = {capacity};
  gpu.pieces.clear();
  gpu.lowest_address = highest_address;
}

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = seen.capacity;
  *free = seen.capacity - seen.held;
  return counting::counted<CUresult>();
}

CUresult cuMemGetAllocationGranularity(std::size_t* bytes, const CUmemAllocationProp*,
                                       CUmemAllocationGranularity_flags) {
  *bytes = granule;
  return counting::counted<CUresult>();
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  count();
  CUmemGenericAllocationHandle handle = 0;
  if (const CUresult code = hold(&handle, bytes); code != CUDA_SUCCESS) return code;
  *address = take_addresses(bytes, 0);
  gpu.mapped.emplace(*address, handle);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  count();
  if (address != 0) unmap(address);
  return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t bytes, std::size_t alignment,
                             CUdeviceptr, unsigned long long) {
  count();
  *address = take_addresses(bytes, alignment);
  return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr, std::size_t) {
  count();
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t bytes,
                     const CUmemAllocationProp*, unsigned long long) {
  count();
  require(bytes > 0 && bytes % granule == 0, "a size is not a multiple of the granule");
  return hold(handle, bytes);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  count();
  drop(handle);
  return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, std::size_t bytes, std::size_t,
                  CUmemGenericAllocationHandle handle, unsigned long long) {
  count();
  require(bytes == piece_of(handle).bytes, "a mapping's size is not its handle's");
  require(gpu.mapped.emplace(address, handle).second, "an address is mapped twice");
  ++piece_of(handle).references;
  return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr, std::size_t, const CUmemAccessDesc*, std::size_t) {
  count();
  return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, std::size_t bytes) {
  count();
  const CUdeviceptr end = address + bytes;
  while (address < end) address += unmap(address);
  require(address == end, "part of a mapping is unmapped");
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-identifier-naming)
