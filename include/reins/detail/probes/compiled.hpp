// Finds what a program was compiled against, from the version macros of the CUDA, cuDNN and
// LibTorch headers that the user's source files include.
//
// Those macros differ between source files, so an inline function that used them would break the
// one-definition rule. Instead, each source file turns them into a string with internal linkage,
// and the linker gathers the strings. An undefined macro appears there as its own name.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../../versions/snapshot.hpp"
#include "../core/text.hpp"
#include "../core/version.hpp"
#include "../os/module_notes.hpp"

#define REINS_DETAIL_QUOTE(...) #__VA_ARGS__
#define REINS_DETAIL_FIELD(...) REINS_DETAIL_QUOTE(__VA_ARGS__) ";"

// CUDA_VERSION is left out: a program that uses only cuda.h runs on drivers older than that header.
#define REINS_DETAIL_MACROS               \
  REINS_DETAIL_FIELD(CUDART_VERSION)      \
  REINS_DETAIL_FIELD(CUDNN_MAJOR)         \
  REINS_DETAIL_FIELD(CUDNN_MINOR)         \
  REINS_DETAIL_FIELD(CUDNN_PATCHLEVEL)    \
  REINS_DETAIL_FIELD(TORCH_VERSION_MAJOR) \
  REINS_DETAIL_FIELD(TORCH_VERSION_MINOR) \
  REINS_DETAIL_FIELD(TORCH_VERSION_PATCH) \
  REINS_DETAIL_FIELD(__CUDA_ARCH_LIST__)

REINS_NAMESPACE_BEGIN
namespace detail {

#if defined(CUDART_VERSION) || defined(CUDNN_MAJOR) || defined(TORCH_VERSION_MAJOR)
REINS_MODULE_NOTE static const char macros_of_this_file[] = REINS_DETAIL_MACROS;
#endif

/// Parses the string that REINS_DETAIL_MACROS expands to.
inline build_facts build_from_macros(std::string_view text) {
  enum : std::size_t { cuda_at, cudnn_at, libtorch_at = 4, architectures_at = 7 };
  const std::vector<std::string_view> fields = split(text, ";");
  build_facts build;
  if (fields.size() <= architectures_at) return build;
  const auto release = [&fields](std::size_t at) {
    std::string dotted;
    for (std::size_t i = at; i < at + 3; ++i) dotted.append(fields[i]).append(".");
    return version(dotted).text();
  };
  build.cuda = cuda_number_text(parse_integer(fields[cuda_at]).value_or(0));
  build.cudnn = release(cudnn_at);
  build.version = release(libtorch_at);
  if (!build.version.empty()) build.name = "libtorch";
  // __CUDA_ARCH_LIST__ does not distinguish machine code from PTX, and -arch=sm_75 makes both.
  for (const std::string_view word : split(fields[architectures_at], ", ")) {
    const int number = version(word)[0] / 10;
    if (number == 0) continue;
    build.architectures.push_back("sm_" + std::to_string(number));
    build.architectures.push_back("compute_" + std::to_string(number));
  }
  return build;
}

/// Fills the unknown fields of `build` from `other`.
inline void complete_build(build_facts& build, const build_facts& other) {
  if (build.name.empty()) build.name = other.name;
  if (build.version.empty()) build.version = other.version;
  if (build.cuda.empty()) build.cuda = other.cuda;
  if (build.cudnn.empty()) build.cudnn = other.cudnn;
  if (build.architectures.empty()) build.architectures = other.architectures;
  if (!build.bundles_cuda) build.bundles_cuda = other.bundles_cuda;
}

inline bool says_anything(const build_facts& build) {
  return !build.name.empty() || !build.cuda.empty() || !build.cudnn.empty() ||
         !build.architectures.empty();
}

/// The merged facts of every source file that includes this header, in the caller's program or
/// shared library.
inline build_facts compiled_against() {
  build_facts build;
  for (const std::string_view note : split(module_notes(), {"\0", 1})) {
    complete_build(build, build_from_macros(note));
  }
  return build;
}

}  // namespace detail
REINS_NAMESPACE_END
