// Allocations, and what the driver says about a pointer.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "stand_in/driver/driver.hpp"

namespace stand_in {
namespace {

constexpr std::size_t granule = 512;

/// What an allocation takes from its device. Managed memory counts as being on the host.
std::uint64_t charge(memory_kind kind, std::size_t size) {
  return kind == memory_kind::device ? (size + granule - 1) / granule * granule : 0;
}

/// Untouched pages cost nothing. One byte more keeps an overrun from landing in a neighbour.
std::shared_ptr<unsigned char> map_pages(std::size_t size, int protection) {
  void* const pages =
      mmap(nullptr, size + 1, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(pages != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  return {static_cast<unsigned char*>(pages), [size](unsigned char* p) { munmap(p, size + 1); }};
}

template <class Pointer>
void allocate(driver& d, Pointer* result, std::size_t size, memory_kind kind) {
  context& owner = d.healthy();
  require_value(result != nullptr && size > 0);
  d.forbid_during_capture();
  require(size <= SIZE_MAX / 2 &&
              charge(kind, size) <= memory_now(*current_machine(), owner.device).free(),
          CUDA_ERROR_OUT_OF_MEMORY);
  const auto bytes = map_pages(size, PROT_READ | PROT_WRITE);
  const auto addresses = kind == memory_kind::device ? map_pages(size, PROT_NONE) : bytes;
  std::memset(bytes.get(), 0xa5, std::min<std::size_t>(size, 65536));  // It is not cleared.
  const CUdeviceptr address = to_address(addresses.get());
  d.allocations[address] = {&owner, kind, address, size, ++d.serial, bytes, addresses};
  own_bytes(owner.device) += charge(kind, size);
  if constexpr (std::is_pointer_v<Pointer>) {
    *result = addresses.get();
  } else {
    *result = address;
  }
}

void forget(driver& d, CUdeviceptr address) {
  const allocation& block = lookup(d.allocations, address, CUDA_ERROR_INVALID_VALUE);
  own_bytes(block.owner->device) -= charge(block.kind, block.size);
  d.allocations.erase(address);
}

/// Waits for the owner's work first, as the real driver does.
void release(driver& d, CUdeviceptr address, bool pinned) {
  d.current();
  if (address == 0) return;
  const allocation& block = lookup(d.allocations, address, CUDA_ERROR_INVALID_VALUE);
  require_value((block.kind == memory_kind::pinned) == pinned);
  d.forbid_during_capture();
  context& owner = *block.owner;
  if (owner.fault == CUDA_SUCCESS) d.drain(owner);
  forget(d, address);
  require_healthy(owner);
}

template <class Value>
void put(void* data, Value value) {
  out(static_cast<Value*>(data)) = value;
}

/// Writes the default where `block` is null.
void describe(const allocation* block, CUdeviceptr address, CUpointer_attribute attribute,
              void* data) {
  const bool known = block != nullptr;
  const memory_kind kind = known ? block->kind : memory_kind::device;
  const unsigned type = kind == memory_kind::pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return put<CUcontext>(data, known ? block->owner->handle : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return put<unsigned>(data, known ? type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return put<CUdeviceptr>(data, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return put(data, to_pointer<void*>(kind == memory_kind::device ? 0 : address));
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return put<unsigned long long>(data, known ? block->id : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return put<unsigned>(data, kind == memory_kind::managed ? 1 : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return put<int>(data, known ? block->owner->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return put<CUdeviceptr>(data, known ? block->address : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return put<std::size_t>(data, known ? block->size : 0);
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return put<unsigned>(data, known ? 1 : 0);
    default:
      throw refusal{CUDA_ERROR_INVALID_VALUE};
  }
}

}  // namespace

const allocation* driver::allocation_at(CUdeviceptr address) const {
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return nullptr;
  const allocation& block = std::prev(next)->second;
  return address - block.address < block.size ? &block : nullptr;
}

void driver::free_allocations(const context& owner) {
  for (auto at = allocations.begin(); at != allocations.end();) {
    const allocation& block = (at++)->second;
    if (block.owner == &owner) forget(*this, block.address);
  }
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUresult cuMemAlloc_v2(CUdeviceptr* address, std::size_t size) {
  return entry(__func__, [&](driver& d) { allocate(d, address, size, memory_kind::device); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t size, unsigned flags) {
  return entry(__func__, [&](driver& d) {
    require_value(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    allocate(d, address, size, memory_kind::managed);
  });
}

CUresult cuMemAllocHost_v2(void** pointer, std::size_t size) {
  return entry(__func__, [&](driver& d) { allocate(d, pointer, size, memory_kind::pinned); });
}

CUresult cuMemHostAlloc(void** pointer, std::size_t size, unsigned flags) {
  return entry(__func__, [&](driver& d) {
    constexpr unsigned known =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    require_value((flags & ~known) == 0);
    allocate(d, pointer, size, memory_kind::pinned);
  });
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* pointer, unsigned flags) {
  return entry(__func__, [&](driver& d) {
    d.healthy();
    const allocation* const block = d.allocation_at(to_address(pointer));
    require_value(flags == 0 && block != nullptr && block->kind == memory_kind::pinned);
    out(address) = to_address(pointer);
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return entry(__func__, [&](driver& d) { release(d, address, false); });
}

CUresult cuMemFreeHost(void* pointer) {
  return entry(__func__, [&](driver& d) { release(d, to_address(pointer), true); });
}

CUresult cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return entry(__func__, [&](driver& d) {
    const memory_figures memory = memory_now(*current_machine(), d.healthy().device);
    out(free) = memory.free();
    out(total) = memory.total - memory.reserved;
  });
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  return entry(__func__, [&](driver& d) {
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) d.current();
    const allocation* const block = d.allocation_at(address);
    require_value(block != nullptr && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER ||
                                       block->kind != memory_kind::device));
    describe(block, address, attribute, data);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data,
                                CUdeviceptr address) {
  return entry(__func__, [&](driver& d) {
    require_value(count > 0 && attributes != nullptr && data != nullptr);
    for (unsigned i = 0; i < count; ++i) {
      describe(d.allocation_at(address), address, attributes[i], data[i]);
    }
  });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
