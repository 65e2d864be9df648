// Calls the stand-in as its users do: through the dynamic loader, in a process of its own.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "stand_in/control.hpp"
#include "support/catch.hpp"
#include "support/isolated.hpp"

namespace harness {

inline void* address_of(const std::string& name) {
  const bool nvml = name.compare(0, 4, "nvml") == 0;
  void* const library = dlopen(nvml ? "libnvidia-ml.so.1" : "libcuda.so.1", RTLD_NOW);
  return library == nullptr ? nullptr : dlsym(library, name.c_str());
}

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(address_of(name));
}

}  // namespace harness

// The second step lets the headers' macros choose the version of the function.
#define REINS_TEXT(name) #name
#define REINS_CALL(name, ...) harness::find<decltype(name)>(REINS_TEXT(name))(__VA_ARGS__)
#define REINS_CALL_BARE(name) harness::find<decltype(name)>(REINS_TEXT(name))()
#define REINS_OK(name, ...) REQUIRE(REINS_CALL(name, __VA_ARGS__) == 0)

namespace harness {

/// Runs `body` in a child, with no mask but one that it sets itself.
inline void on_machine(const std::string& settings, const std::function<void()>& body,
                       const std::string& folder = REINS_PATH_STAND_IN,
                       int line = __builtin_LINE()) {
  support::isolated({"LD_LIBRARY_PATH=" + folder, "STAND_IN_MACHINE=" + settings}, body, line);
}

inline CUcontext start_context(unsigned flags = 0, CUdevice device = 0) {
  CUcontext context = nullptr;
  REINS_OK(cuInit, 0);
  REINS_OK(cuDevicePrimaryCtxSetFlags, device, flags);
  REINS_OK(cuDevicePrimaryCtxRetain, &context, device);
  REINS_OK(cuCtxSetCurrent, context);
  return context;
}

inline CUstream new_stream(unsigned flags = CU_STREAM_DEFAULT) {
  CUstream stream = nullptr;
  REINS_OK(cuStreamCreate, &stream, flags);
  return stream;
}

inline CUevent new_event(unsigned flags = CU_EVENT_DEFAULT) {
  CUevent event = nullptr;
  REINS_OK(cuEventCreate, &event, flags);
  return event;
}

/// Whether work added to the stream now would have to wait.
inline bool held_back(CUstream stream) {
  CUevent event = new_event();
  REINS_OK(cuEventRecord, event, stream);
  return REINS_CALL(cuEventQuery, event) == CUDA_ERROR_NOT_READY;
}

inline const std::string ptx_header = ".version 6.0\n.target sm_50\n.address_size 64\n";

/// The kernel takes one 64-bit parameter, which `body` finds in %rd0.
inline std::string ptx_around(const std::string& body) {
  return ptx_header + R"(.visible .entry kernel(.param .u64 argument) {
    .reg .pred %p;
    .reg .b32 %r<8>;
    .reg .b64 %rd<8>;
    ld.param.u64 %rd0, [argument];
  )" + body +
         "\nret;\n}";
}

inline CUfunction compile(const std::string& body) {
  CUmodule loaded = nullptr;
  CUfunction kernel = nullptr;
  REINS_OK(cuModuleLoadData, &loaded, ptx_around(body).c_str());
  REINS_OK(cuModuleGetFunction, &kernel, loaded, "kernel");
  return kernel;
}

inline CUresult launch(CUfunction kernel, std::uint64_t argument, CUstream on = nullptr,
                       unsigned blocks = 1, unsigned threads = 1) {
  void* arguments[] = {&argument};
  return REINS_CALL(cuLaunchKernel, kernel, blocks, 1, 1, threads, 1, 1, 0, on, arguments, nullptr);
}

/// A kernel that takes as many nanoseconds as its argument says.
inline CUfunction delay_kernel() {
  return compile(R"(
    mov.u64 %rd1, %globaltimer;
  again:
    mov.u64 %rd2, %globaltimer;
    sub.u64 %rd2, %rd2, %rd1;
    setp.lt.u64 %p, %rd2, %rd0;
    @%p bra again;)");
}

inline constexpr std::uint64_t an_hour = 3'600'000'000'000;
/// Long enough for the next few calls to come first, and short enough to wait for.
inline constexpr std::uint64_t a_while = 300'000'000;

}  // namespace harness
