// Which code runs on which GPU.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../core/text.hpp"
#include "../core/version.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct gpu_code {
  version capability;
  bool is_ptx = false;
  char suffix = '\0';  ///< 'a' is for that capability alone, and 'f' for its family.

  [[nodiscard]] std::string text() const {
    return (is_ptx ? "compute_" : "sm_") + std::to_string(tenths_of(capability)) +
           (suffix != '\0' ? std::string(1, suffix) : "");
  }
};

/// Adds what `word` names: "sm_90a", "compute_75" or "ptx75", "8.6" or "8.6+PTX" as PyTorch's
/// builds take them, or "86-real" or "86-virtual" as CMake does. False if it is none of those.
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

/// 10.1 was renamed 11.0.
inline version current_name_of(version capability) {
  return capability.matches(version(10, 1)) ? version(11, 0) : capability;
}

/// A Jetson part, which does not run the code of its desktop relatives.
inline bool is_embedded(version capability) {
  constexpr version parts[] = {{5, 3}, {6, 2}, {7, 2}, {8, 7}, {10, 1}, {11, 0}};
  for (const version& part : parts) {
    if (capability.matches(part)) return true;
  }
  return false;
}

/// `cuda` is what `code` was compiled with, if that is known.
inline bool runs_on(const gpu_code& code, version gpu, version cuda) {
  const version from = current_name_of(code.capability);
  const version to = current_name_of(gpu);
  if (from.matches(to)) return true;
  if (code.suffix == 'a' || from.is_after(to)) return false;
  if (code.is_ptx && code.suffix != 'f') return true;
  if (from[0] != to[0]) return false;
  // From CUDA 13.2, Xavier and Orin run their relatives' code.
  const bool lifted = cuda && !cuda.is_before(version(13, 2)) && (to[0] == 7 || to[0] == 8);
  return lifted || (!is_embedded(from) && !is_embedded(to));
}

}  // namespace detail
REINS_NAMESPACE_END
