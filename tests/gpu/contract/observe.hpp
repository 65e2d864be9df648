// What the driver says of this process, asked without reins.
#pragma once

#include <cstddef>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

#include "case.hpp"
#include "support/real_api.hpp"

namespace contract {

using support::cu;
using support::must;

/// Without "GPU-" or "MIG-", in CUDA's order.
using uuids = std::vector<std::string>;

/// The answer of cuDeviceGetCount, which tells whether CUDA has started.
inline CUresult count_status() {
  int count = 0;
  return cu().cuDeviceGetCount(&count);
}

inline int device_count() {
  int count = 0;
  must(cu().cuDeviceGetCount(&count));
  return count;
}

inline CUdevice device(int index) {
  CUdevice found = 0;
  must(cu().cuDeviceGet(&found, index));
  return found;
}

inline int attribute(int index, CUdevice_attribute which) {
  int value = 0;
  must(cu().cuDeviceGetAttribute(&value, which, device(index)));
  return value;
}

inline std::string uuid_of(int index) {
  CUuuid uuid{};
  must(cu().cuDeviceGetUuid_v2(&uuid, device(index)));
  std::string text;
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    char digits[3];
    std::snprintf(digits, sizeof digits, "%02x", static_cast<unsigned char>(uuid.bytes[i]));
    text.append(i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "").append(digits);
  }
  return text;
}

/// Starts CUDA.
inline uuids shown_gpus() {
  const CUresult code = cu().cuInit(0);
  if (code == CUDA_ERROR_NO_DEVICE) return {};
  must(code);
  uuids shown(static_cast<std::size_t>(device_count()));
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = uuid_of(static_cast<int>(i));
  return shown;
}

/// What CUDA shows under the present mask: at least one. A child asks, so it does not start here.
inline uuids inherited_gpus() {
  std::istringstream words(in_child([] {
    std::string text;
    for (const std::string& uuid : shown_gpus()) text += uuid + ' ';
    return text;
  }));
  uuids inherited;
  for (std::string uuid; words >> uuid;) inherited.push_back(uuid);
  REINS_EXPECT(!inherited.empty());
  return inherited;
}

struct primary_state {
  unsigned flags = 0;
  int active = 0;
};

inline primary_state primary(int index) {
  primary_state state;
  must(cu().cuDevicePrimaryCtxGetState(device(index), &state.flags, &state.active));
  return state;
}

inline CUctx_flags schedule_in(unsigned flags) {
  return static_cast<CUctx_flags>(flags & CU_CTX_SCHED_MASK);
}

inline CUctx_flags schedule_of(int index) { return schedule_in(primary(index).flags); }

inline CUctx_flags current_schedule() {
  unsigned flags = 0;
  must(cu().cuCtxGetFlags(&flags));
  return schedule_in(flags);
}

inline CUcontext current_context() {
  CUcontext context = nullptr;
  must(cu().cuCtxGetCurrent(&context));
  return context;
}

/// The GPUs whose primary context exists.
inline std::vector<int> gpus_in_use() {
  std::vector<int> used;
  for (int i = 0; i < device_count(); ++i) {
    if (primary(i).active != 0) used.push_back(i);
  }
  return used;
}

/// Starts CUDA and makes a GPU's primary context current for good, as a framework does.
inline void use_gpu(int index) {
  must(cu().cuInit(0));
  CUcontext context = nullptr;
  must(cu().cuDevicePrimaryCtxRetain(&context, device(index)));
  must(cu().cuCtxSetCurrent(context));
}

}  // namespace contract
