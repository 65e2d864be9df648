// The calls that LibTorch's allocators make into the CUDA runtime, answered by the stand-in driver.
// A program that exports these hides the real runtime's. It needs cuda.h alone, and serves one
// thread. As in the real runtime, only choosing a device or using its memory makes a context.
#include <array>
#include <cstddef>
#include <cstdint>

#include "support/real_api.hpp"

namespace {

using support::cu;

int current = 0;
std::array<CUcontext, 16> contexts{};

/// The two interfaces agree on the codes that matter here.
int enter() {
  CUcontext& context = contexts.at(static_cast<std::size_t>(current));
  if (context == nullptr) support::must(cu().cuDevicePrimaryCtxRetain(&context, current));
  return cu().cuCtxSetCurrent(context);
}

template <class Value>
int answer(Value* out, Value value) {
  *out = value;
  return 0;
}

/// The start of cudaDeviceProp.
struct device_properties {
  char identity[288];
  std::size_t total_memory;
};

/// The stand-in has no handles for other processes.
CUresult create_unshared(CUmemGenericAllocationHandle* handle, std::size_t bytes,
                         const CUmemAllocationProp* asked, unsigned long long flags) {
  CUmemAllocationProp properties = *asked;
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_NONE;
  return cu().cuMemCreate(handle, bytes, &properties, flags);
}

CUresult not_supported() { return CUDA_ERROR_NOT_SUPPORTED; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, performance-no-int-to-ptr): NVIDIA's names and types
extern "C" {

int cudaGetLastError() { return 0; }
int cudaDriverGetVersion(int* version) { return cu().cuDriverGetVersion(version); }

int cudaGetDeviceCount(int* count) {
  const CUresult code = cu().cuInit(0);
  return code != CUDA_SUCCESS ? code : cu().cuDeviceGetCount(count);
}
int cudaGetDevice(int* device) { return answer(device, current); }
int cudaSetDevice(int device) {
  current = device;
  return enter();
}
int cudaGetDeviceProperties(device_properties* properties, int device) {
  return cu().cuDeviceTotalMem(&properties->total_memory, device);
}
int cudaGetDeviceProperties_v2(device_properties* properties, int device) {
  return cudaGetDeviceProperties(properties, device);
}

int cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  enter();
  return cu().cuMemGetInfo(free, total);
}
int cudaMalloc(CUdeviceptr* block, std::size_t bytes) {
  enter();
  return cu().cuMemAlloc(block, bytes);
}
int cudaFree(CUdeviceptr block) {
  enter();
  return block == 0 ? CUDA_SUCCESS : cu().cuMemFree(block);
}

// No work is ever queued.
int cudaDeviceSynchronize() { return enter(); }
int cudaStreamSynchronize(CUstream) { return enter(); }
int cudaStreamIsCapturing(CUstream, int* status) { return answer(status, 0); }
int cudaThreadExchangeStreamCaptureMode(int*) { return 0; }
int cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return answer(greatest, -1);
}
int cudaStreamCreateWithPriority(CUstream* stream, unsigned flags, int) {
  enter();
  return cu().cuStreamCreate(stream, flags);
}

// A pool that keeps nothing, for the cudaMallocAsync back end.
int cudaMallocAsync(CUdeviceptr* block, std::size_t bytes, CUstream) {
  return cudaMalloc(block, bytes);
}
int cudaFreeAsync(CUdeviceptr block, CUstream) { return cudaFree(block); }
int cudaDeviceGetDefaultMemPool(void** pool, int) { return answer<void*>(pool, &current); }
int cudaMemPoolSetAttribute(void*, int, void*) { return 0; }
int cudaMemPoolGetAttribute(void*, int, std::uint64_t* value) {
  return answer<std::uint64_t>(value, 0);
}
int cudaDeviceGetGraphMemAttribute(int, int, std::uint64_t* value) {
  return answer<std::uint64_t>(value, 0);
}

/// LibTorch asks for many functions that it can do without, and refuses a null.
int cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                     unsigned long long, int* status) {
  *function = ::dlsym(support::driver_library(), name);
  if (*function == nullptr) *function = reinterpret_cast<void*>(&not_supported);
  if (*function == reinterpret_cast<void*>(cu().cuMemCreate)) {
    *function = reinterpret_cast<void*>(&create_unshared);
  }
  return status != nullptr ? answer(status, 0) : 0;
}
}
// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr)
