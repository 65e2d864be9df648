// The functions of NVML that LibTorch insists on, which are not all in the stand-in's. This one
// knows of no link and no process.

namespace {
constexpr int not_supported = 3;
}

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char*, const void** device) {
  *device = &not_supported;
  return 0;
}
int nvmlDeviceGetComputeRunningProcesses(void*, unsigned* count, void*) {
  *count = 0;
  return 0;
}
int nvmlDeviceGetNvLinkRemoteDeviceType(void*, unsigned, void*) { return not_supported; }
int nvmlDeviceGetNvLinkRemotePciInfo_v2(void*, unsigned, void*) { return not_supported; }
int nvmlSystemGetCudaDriverVersion_v2(int*) { return not_supported; }
}
// NOLINTEND(readability-identifier-naming)
