// Opens the CUDA driver at run time, binds its functions, and explains its error codes.
#pragma once

#include <atomic>
#include <string>

#include "../../gpu/error.hpp"
#include "../os/platform.hpp"
#include "../os/shared_library.hpp"
#include "cuda_abi.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

template <int Code, class... Parameters>
int missing_function(Parameters...) {
  return Code;
}

/// Points `function` at `symbol`. If the library lacks it, the function returns `Code`.
template <int Code, class... Parameters>
void bind_function(int (*&function)(Parameters...), const shared_library& library,
                   const char* symbol) {
  function = library.find(symbol, &missing_function<Code, Parameters...>);
}

/// The driver's functions, or null if `open` finds no driver. The static is only a cache, so its
/// duplicates in other shared objects do no harm.
inline const cu::functions* bind_driver(shared_library (*open)(const char*)) {
  static std::atomic<const cu::functions*> cache{nullptr};
  const cu::functions* known = cache.load(std::memory_order_acquire);
  if (known != nullptr) return known;
  const shared_library library = open(cuda_driver_file);
  if (!library) return nullptr;

  auto* const bound = new cu::functions{};
#define REINS_FUNCTION(name, function, suffix, version, parameters) \
  bind_function<cu::needs_newer_driver>(bound->name, library, #function #suffix);
  REINS_CUDA_FUNCTIONS(REINS_FUNCTION)
#undef REINS_FUNCTION
  if (cache.compare_exchange_strong(known, bound)) return bound;
  delete bound;
  return known;
}

/// Loading the driver does not start CUDA.
inline const cu::functions* open_driver() { return bind_driver(&shared_library::open); }
inline const cu::functions* loaded_driver() { return bind_driver(&shared_library::if_loaded); }

/// The driver if CUDA has started in this process, and otherwise null. It loads and starts nothing.
inline const cu::functions* started_driver() {
  const cu::functions* const driver = loaded_driver();
  int count = 0;
  return driver != nullptr && driver->device_count(&count) == cu::success ? driver : nullptr;
}

inline const char* error_remedy(cu::result code) {
  constexpr struct {
    cu::result code;
    const char* remedy;
  } remedies[] = {
      {cu::not_initialized, "CUDA has not started here, or it started before a fork"},
      {cu::stub_library, "take the toolkit's stubs folder out of LD_LIBRARY_PATH"},
      {cu::needs_newer_driver, "upgrade NVIDIA's driver"},
      {cu::device_unavailable, "the GPU's compute mode forbids it, or another process has it"},
      {cu::no_device, "check nvidia-smi and CUDA_VISIBLE_DEVICES"},
      {cu::invalid_device, "check CUDA_DEVICE_ORDER, and CUDA_VISIBLE_DEVICES for a repeated GPU"},
      {cu::invalid_context, "call cudaSetDevice, or make a reins::gpu_context, on this thread"},
      {cu::no_jit_compiler, on_windows ? "install NVIDIA's driver again"
                                       : "install the driver's libnvidia-ptxjitcompiler"},
      {cu::system_not_ready, "start NVIDIA's Fabric Manager"},
      {cu::driver_mismatch, "the kernel driver and its library differ: reboot after an upgrade"},
      {cu::compat_unsupported, "take CUDA's compat folder out of the library path"}};
  for (const auto& each : remedies) {
    if (each.code == code) return each.remedy;
  }
  return nullptr;
}

/// "CUDA error 100 (no CUDA-capable device is detected): check ..."
inline std::string error_text(const cu::functions& driver, cu::result code) {
  std::string text = "CUDA error " + std::to_string(code);
  const char* meaning = nullptr;
  if (driver.error_text(code, &meaning) == cu::success && meaning != nullptr) {
    text.append(" (").append(meaning).append(")");
  }
  if (const char* const remedy = error_remedy(code)) text.append(": ").append(remedy);
  return text;
}

/// Throws gpu_error with "cannot <action>: ..." unless `code` is success.
inline void check(const cu::functions& driver, cu::result code, const char* action) {
  if (code == cu::success) return;
  throw gpu_error(std::string("cannot ") + action + ": " + error_text(driver, code), code);
}

}  // namespace detail
REINS_NAMESPACE_END
