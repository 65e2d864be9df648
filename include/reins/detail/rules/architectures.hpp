// Reads the names of GPU architectures, and decides which compiled code runs on which GPU.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "../core/text.hpp"
#include "../core/version.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Machine code or PTX for one architecture.
struct gpu_code {
  version capability;
  bool is_ptx = false;
  char suffix = '\0';  ///< 'a' runs on that capability alone, and 'f' on its family.

  [[nodiscard]] std::string text() const {
    return (is_ptx ? "compute_" : "sm_") + std::to_string(tenths_of(capability)) +
           (suffix != '\0' ? std::string(1, suffix) : "");
  }
};

/// Adds the code that `word` names to `codes`, or returns false if it cannot be read. The forms are
/// nvcc's ("sm_90a", "compute_75"), "ptx75", PyTorch's ("8.6", "8.6+PTX") and CMake's ("86-real",
/// "86-virtual").
inline bool add_gpu_code(std::string_view word, std::vector<gpu_code>& codes) {
  const std::string lowered = lower(trim_value(word));
  const std::size_t start = lowered.find_first_of("0123456789");
  if (start == std::string::npos) return false;
  const std::string_view prefix = trim(std::string_view(lowered).substr(0, start), "_");
  std::string_view rest = std::string_view(lowered).substr(start);
  version capability(rest);
  if (capability.size() == 1) capability = version_from_tenths(capability[0]);
  if (capability.size() != 2 || capability[0] == 0 || capability[0] > 99 || capability[1] > 9) {
    return false;
  }
  const std::size_t end = rest.find_first_not_of("0123456789.");
  rest = end == std::string_view::npos ? std::string_view() : rest.substr(end);
  const char suffix = starts_with(rest, "a") || starts_with(rest, "f") ? rest[0] : '\0';
  if (suffix != '\0') rest.remove_prefix(1);

  const bool only_ptx = prefix == "compute" || prefix == "ptx" || rest == "-virtual";
  if (!only_ptx && !prefix.empty() && prefix != "sm") return false;
  if (!rest.empty() && rest != "+ptx" && rest != "-real" && rest != "-virtual") return false;
  if (!only_ptx) codes.push_back({capability, false, suffix});
  if (only_ptx || rest == "+ptx") codes.push_back({capability, true, suffix});
  return true;
}

/// NVIDIA renamed compute capability 10.1 to 11.0.
inline version current_name_of(version capability) {
  return capability.matches(version(10, 1)) ? version(11, 0) : capability;
}

/// Whether a capability is a Jetson's. Jetsons do not run the machine code of desktop GPUs of the
/// same major capability.
inline bool is_jetson(version capability) {
  constexpr version parts[] = {{5, 3}, {6, 2}, {7, 2}, {8, 7}, {10, 1}, {11, 0}};
  return std::any_of(std::begin(parts), std::end(parts),
                     [&](const version& part) { return capability.matches(part); });
}

/// Whether `code` runs on a GPU of capability `gpu`. `cuda` is the toolkit that compiled it, and
/// may be unknown.
inline bool runs_on(const gpu_code& code, version gpu, version cuda) {
  const version from = current_name_of(code.capability);
  const version to = current_name_of(gpu);
  if (from.matches(to)) return true;
  if (code.suffix == 'a' || from.is_after(to)) return false;
  if (code.is_ptx && code.suffix != 'f') return true;
  if (from[0] != to[0]) return false;
  // From CUDA 13.2, Xavier and Orin run the code of desktop GPUs too.
  const bool shares_code = cuda && !cuda.is_before(version(13, 2)) && (to[0] == 7 || to[0] == 8);
  return shares_code || (!is_jetson(from) && !is_jetson(to));
}

}  // namespace detail
REINS_NAMESPACE_END
