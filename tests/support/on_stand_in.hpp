// Runs part of a test on the stand-in driver, and steers it.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "support/observe.hpp"
#include "support/real_api.hpp"
#include "support/stand_in/control.hpp"

namespace support {

/// A folder with a driver in it.
struct driver_folder {
  const char* path = REINS_PATH_STAND_IN;
};

inline constexpr driver_folder old_driver{REINS_PATH_STAND_IN_OLD};

/// As isolated(), on the machine that `settings` describes.
inline void on_stand_in(const std::string& settings, std::vector<std::string> variables,
                        const std::function<void()>& body, driver_folder folder = {},
                        int line = __builtin_LINE()) {
  variables.push_back(search_first(folder.path));
  variables.push_back("STAND_IN_MACHINE=" + settings);
  isolated(variables, body, line);
}

template <class Function>
Function* control(const char* name) {
  return reinterpret_cast<Function*>(exported(driver_library(), name));
}

inline void set(const std::string& settings) {
  control<decltype(stand_in_set)>("stand_in_set")(settings.c_str());
}

inline long calls(const char* symbol) {
  return control<decltype(stand_in_calls)>("stand_in_calls")(symbol);
}

inline long live_objects() {
  return control<decltype(stand_in_live_objects)>("stand_in_live_objects")();
}

/// Starts CUDA, and gives the devices that it shows by their places in PCI order: "2 0", or "none".
inline std::string cuda_shows() {
  int count = 0;
  if (cu().cuInit(0) == CUDA_SUCCESS) cu().cuDeviceGetCount(&count);
  std::string text;
  for (int i = 0; i < count; ++i) {
    CUuuid uuid{};
    cu().cuDeviceGetUuid_v2(&uuid, i);
    text += (i == 0 ? "" : " ") + std::to_string(uuid.bytes[15]);
  }
  return count == 0 ? "none" : text;
}

inline unsigned schedule_of(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  must(cu().cuDevicePrimaryCtxGetState(device, &flags, &active));
  return flags & CU_CTX_SCHED_MASK;
}

}  // namespace support
