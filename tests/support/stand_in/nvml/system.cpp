// Initialisation, versions and error strings.
#include <utility>

#include "stand_in/nvml/library.hpp"

namespace stand_in::nvml {
namespace {

constexpr std::pair<nvmlReturn_t, const char*> errors[] = {
    {NVML_SUCCESS, "Success"},
    {NVML_ERROR_UNINITIALIZED, "Uninitialized"},
    {NVML_ERROR_INVALID_ARGUMENT, "Invalid Argument"},
    {NVML_ERROR_NOT_SUPPORTED, "Not Supported"},
    {NVML_ERROR_NO_PERMISSION, "Insufficient Permissions"},
    {NVML_ERROR_NOT_FOUND, "Not Found"},
    {NVML_ERROR_INSUFFICIENT_SIZE, "Insufficient Size"},
    {NVML_ERROR_DRIVER_NOT_LOADED, "Driver Not Loaded"},
    {NVML_ERROR_TIMEOUT, "Timeout"},
    {NVML_ERROR_FUNCTION_NOT_FOUND, "Function Not Found"},
    {NVML_ERROR_GPU_IS_LOST, "GPU is lost"},
    {NVML_ERROR_RESET_REQUIRED, "GPU requires reset"},
    {NVML_ERROR_OPERATING_SYSTEM, "GPU access blocked by the operating system"},
    {NVML_ERROR_LIB_RM_VERSION_MISMATCH, "Driver/library version mismatch"},
    {NVML_ERROR_ARGUMENT_VERSION_MISMATCH, "Argument version mismatch"},
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// The first version opens every GPU, so one that is lost fails it.
nvmlReturn_t nvmlInit() {
  return counted(__func__, [](const machine& host) {
    for (std::size_t i = 0; i < host.count; ++i) {
      require(host.gpus.at(i).state != gpu_state::lost, NVML_ERROR_GPU_IS_LOST);
    }
    ++nvml_initialisations();
  });
}

nvmlReturn_t nvmlInit_v2() {
  return counted(__func__, [](const machine&) { ++nvml_initialisations(); });
}

nvmlReturn_t nvmlInitWithFlags(unsigned /*flags*/) {
  return counted(__func__, [](const machine&) { ++nvml_initialisations(); });
}

// Too many shutdowns are no error, unless there was never an initialisation.
nvmlReturn_t nvmlShutdown() {
  return counted(__func__, [](const machine&) {
    static std::atomic<bool> was_initialised{false};
    for (long count = nvml_initialisations(); count > 0;) {
      was_initialised = true;
      if (nvml_initialisations().compare_exchange_weak(count, count - 1)) return;
    }
    require(was_initialised, NVML_ERROR_UNINITIALIZED);
  });
}

const char* nvmlErrorString(nvmlReturn_t code) {
  find_symbol(__func__).arrive();
  for (const auto& [known, text] : errors) {
    if (known == code) return text;
  }
  return "Unknown Error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return entry(__func__, [&](const machine& host) { copy_text(host.driver, text, size); });
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char* text, unsigned size) {
  return counted(__func__, [&](const machine& host) {
    copy_text(std::to_string(host.cuda_version / 1000) + '.' + host.driver, text, size);
  });
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
  return counted(__func__, [&](const machine& host) { out(version) = host.cuda_version; });
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return counted(__func__, [&](const machine& host) { out(version) = host.cuda_version; });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in::nvml
