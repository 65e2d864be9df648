// The names and descriptions of errors. Both calls work before cuInit.
#include "stand_in/driver/driver.hpp"

namespace stand_in {
namespace {

struct error_row {
  CUresult code;
  const char* name;
  const char* description;
};

#define REINS_ROW(code, description) {code, #code, description}
constexpr error_row errors[] = {
    REINS_ROW(CUDA_SUCCESS, "no error"),
    REINS_ROW(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    REINS_ROW(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    REINS_ROW(CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
    REINS_ROW(CUDA_ERROR_DEINITIALIZED, "driver shutting down"),
    REINS_ROW(CUDA_ERROR_STUB_LIBRARY, "CUDA driver is a stub library"),
    REINS_ROW(CUDA_ERROR_DEVICE_UNAVAILABLE, "CUDA-capable device(s) is/are busy or unavailable"),
    REINS_ROW(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    REINS_ROW(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    REINS_ROW(CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    REINS_ROW(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
    REINS_ROW(CUDA_ERROR_NO_BINARY_FOR_GPU,
              "no kernel image is available for execution on the device"),
    REINS_ROW(CUDA_ERROR_ECC_UNCORRECTABLE, "uncorrectable ECC error encountered"),
    REINS_ROW(CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"),
    REINS_ROW(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "PTX JIT compiler library not found"),
    REINS_ROW(CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
              "the provided PTX was compiled with an unsupported toolchain."),
    REINS_ROW(CUDA_ERROR_JIT_COMPILATION_DISABLED, "PTX JIT compilation was disabled"),
    REINS_ROW(CUDA_ERROR_OPERATING_SYSTEM, "OS call failed or operation not supported on this OS"),
    REINS_ROW(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
    REINS_ROW(CUDA_ERROR_ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    REINS_ROW(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    REINS_ROW(CUDA_ERROR_NOT_READY, "device not ready"),
    REINS_ROW(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    REINS_ROW(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    REINS_ROW(CUDA_ERROR_LAUNCH_TIMEOUT, "the launch timed out and was terminated"),
    REINS_ROW(CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE,
              "cannot set while device is active in this process"),
    REINS_ROW(CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"),
    REINS_ROW(CUDA_ERROR_ASSERT, "device-side assert triggered"),
    REINS_ROW(CUDA_ERROR_ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    REINS_ROW(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    REINS_ROW(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
    REINS_ROW(CUDA_ERROR_NOT_PERMITTED, "operation not permitted"),
    REINS_ROW(CUDA_ERROR_NOT_SUPPORTED, "operation not supported"),
    REINS_ROW(CUDA_ERROR_SYSTEM_NOT_READY, "system not yet initialized"),
    REINS_ROW(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,
              "system has unsupported display driver / cuda driver combination"),
    REINS_ROW(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE,
              "forward compatibility was attempted on non supported HW"),
    REINS_ROW(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
              "operation not permitted when stream is capturing"),
    REINS_ROW(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
              "operation failed due to a previous error during capture"),
    REINS_ROW(CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
              "dependency created on uncaptured work in another stream"),
    REINS_ROW(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
              "operation would make the legacy stream depend on a capturing blocking stream"),
    REINS_ROW(CUDA_ERROR_CAPTURED_EVENT,
              "operation not permitted on an event last recorded in a capturing stream"),
    REINS_ROW(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
              "attempt to terminate a thread-local capture sequence from another thread"),
    REINS_ROW(CUDA_ERROR_UNKNOWN, "unknown error"),
};
#undef REINS_ROW

CUresult describe(CUresult code, const char* error_row::* column, const char** text) {
  out(text) = nullptr;
  for (const error_row& row : errors) {
    if (row.code == code) *text = row.*column;
  }
  return *text == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUresult cuGetErrorName(CUresult code, const char** text) {
  return counted(__func__, [&] { return describe(code, &error_row::name, text); });
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return counted(__func__, [&] { return describe(code, &error_row::description, text); });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
