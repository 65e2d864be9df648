// cuDNN's errors and versions.
#pragma once

#include <cudnn.h>

#include <array>
#include <string>

#include "../../gpu/driver.hpp"

REINS_NAMESPACE_BEGIN
namespace cudnn {

/// A failed cuDNN call. status() is cuDNN's code. code(), which is for driver errors, is 0.
class error : public gpu_error {
 public:
  error(const std::string& cause, cudnnStatus_t status) : gpu_error(cause, 0), status_(status) {}

  [[nodiscard]] cudnnStatus_t status() const noexcept { return status_; }

 private:
  cudnnStatus_t status_;
};

/// Throws cudnn::error, which names `call`, unless `status` is success.
inline void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::string cause = std::string(call) + " failed: " + cudnnGetErrorString(status);
#if CUDNN_MAJOR >= 9
  char reason[512] = {};
  cudnnGetLastErrorString(reason, sizeof reason);
  if (reason[0] != '\0') cause.append(" (").append(reason).append(")");
#endif
  throw error(cause, status);
}

/// The cuDNN that the program was compiled against, and the one that it has loaded.
struct versions {
  using release = std::array<int, 3>;  ///< Major, minor and patch.

  release compiled;  ///< Of cudnn.h.
  release loaded;    ///< Of the library in this process.

  /// Whether the loaded library has the same major version, and at least the same minor version.
  [[nodiscard]] bool compatible() const {
    return loaded[0] == compiled[0] && loaded[1] >= compiled[1];
  }

  /// "compiled against 9.19.0, loaded 9.24.0"
  [[nodiscard]] std::string text() const {
    const auto dotted = [](const release& of) {
      return std::to_string(of[0]) + '.' + std::to_string(of[1]) + '.' + std::to_string(of[2]);
    };
    return "compiled against " + dotted(compiled) + ", loaded " + dotted(loaded) +
           (compatible() ? "" : ", which does not fit");
  }
};

/// Reads both versions. It needs no GPU, and does not start CUDA.
[[nodiscard]] inline versions find_versions() {
  const auto loaded = [](libraryPropertyType part) {
    int value = 0;
    check(cudnnGetProperty(part, &value), "cudnnGetProperty");
    return value;
  };
  return {{CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL},
          {loaded(MAJOR_VERSION), loaded(MINOR_VERSION), loaded(PATCH_LEVEL)}};
}

}  // namespace cudnn
REINS_NAMESPACE_END
