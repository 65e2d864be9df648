// Works out what a program or library was built with, from its file and those that it loads.
//
// Each `objects` below starts with the program or library itself, as load_order lists them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "../../core/error.hpp"
#include "../../versions/snapshot.hpp"
#include "../core/version.hpp"
#include "../os/binary_file.hpp"
#include "../os/file.hpp"
#include "../os/platform.hpp"
#include "elf_file.hpp"
#include "fat_binary.hpp"
#include "load_order.hpp"
#include "nvidia_library.hpp"
#include "pe_file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Throws invalid_request unless `path` is a program or library in this system's format.
inline void require_binary(const std::string& path) {
  const binary_file file(path);
  if constexpr (on_windows) {
    if (pe_file(file)) return;
  } else if (elf_file(file)) {
    return;
  }
  std::string cause = on_windows ? "it is not a Windows program or DLL"
                                 : "it is not a 64-bit Linux program or library";
  if (file.error() != 0) {
    cause = std::generic_category().message(file.error());
  } else if (file.read(0, 2) == "#!") {
    cause = "it is a script: name the program or library that it runs";
  }
  throw invalid_request("cannot read " + escape(path) + ": " + cause);
}

/// The version and origin of each of NVIDIA's libraries that the program loads.
inline std::vector<library_facts> nvidia_libraries_in(const std::vector<elf_object>& objects) {
  std::vector<library_facts> libraries;
  for (std::size_t i = 1; i < objects.size(); ++i) {
    const elf_object& object = objects[i];
    library_facts found{object.soname()};
    if (nvidia_library_named(found.name) == nullptr) continue;
    found.origin = object.origin;
    found.path = followed_path(object.path);
    found.version = nvidia_library_version(found.path);
    const std::string bundled = followed_path(object.bundled_path);
    found.bundled_version = bundled == found.path ? found.version : nvidia_library_version(bundled);
    libraries.push_back(found);
  }
  return libraries;
}

/// Sets the build's architectures and CUDA from the program's GPU code. If the program has none,
/// the library with the most GPU code is read, leaving out NVIDIA's and preloaded ones. Returns
/// whether any GPU code was found.
inline bool read_gpu_code(const std::vector<elf_object>& objects, build_facts& build) {
  const auto read = [&build](const std::string& path) {
    const binary_file file(path);
    const fat_binary code(file, elf_file(file).section(".nv_fatbin"));
    if (code.compiler() || !code.architectures().empty()) build.cuda = code.compiler().text();
    build.architectures = code.architectures();
  };
  read(objects[0].path);
  if (!build.architectures.empty()) return true;

  std::uint64_t largest_size = 0;
  std::string largest;
  for (std::size_t i = 1; i < objects.size(); ++i) {
    const elf_object& object = objects[i];
    if (object.origin == "LD_PRELOAD" || nvidia_library_named(object.soname()) != nullptr) continue;
    const binary_file file(object.path);
    const std::uint64_t size = elf_file(file).section(".nv_fatbin").size;
    if (size <= largest_size) continue;
    largest_size = size;
    largest = object.path;
  }
  read(largest);
  return largest_size > 0 || !build.cuda.empty();
}

/// Sets the build's CUDA and cuDNN from the names of the libraries that it links. Returns whether
/// it links any of NVIDIA's.
inline bool read_linked_versions(const std::vector<elf_object>& objects, build_facts& build) {
  bool uses_cuda = false;
  for (const elf_object& object : objects) {
    if (object.origin == "LD_PRELOAD" && object.bundled_path.empty()) continue;
    const std::string name = object.soname();
    uses_cuda = uses_cuda || name == "libcuda.so.1";
    if (nvidia_library_named(name) == nullptr) continue;
    uses_cuda = true;
    if (&object != &objects.front()) {
      build.bundles_cuda = build.bundles_cuda.value_or(true) && !object.bundled_path.empty();
    }
    const version named = version_in_file_name(name);
    if (starts_with(name, "libcudnn") && build.cudnn.empty()) build.cudnn = named.text();
    // From CUDA 11, the runtime's name is the same for every minor release.
    const version runtime = named[0] >= 11 ? named.first(1) : named;
    if (starts_with(name, "libcudart") && runtime && !runtime.matches(version(build.cuda))) {
      build.cuda = runtime.text();
    }
  }
  return uses_cuda;
}

/// Marks the build as LibTorch, and reads its release from the folder above `library`: from
/// `build-version` in LibTorch's archives, or from `version.py` in PyTorch's wheels.
inline void read_libtorch_release(const std::string& library, build_facts& build) {
  const std::string root = folder_of(followed_path(library)) + "/../";
  const std::string script = read_file(root + "version.py").text;
  const std::string_view quoted = text_after(script, "__version__ = '");
  build.name = "libtorch";
  build.version = std::string(trim(read_file(root + "build-version").text));
  if (build.version.empty()) build.version = std::string(quoted.substr(0, quoted.find('\'')));
  const version tagged = version_from_tenths(version(text_after(build.version, "+cu"))[0]);
  if (tagged.matches(version(build.cuda).first(1))) build.cuda = tagged.text();
}

/// The build of a Linux program or library.
inline build_facts read_elf_build(const std::vector<elf_object>& objects) {
  build_facts build{file_name_of(objects[0].path)};
  const bool has_code = read_gpu_code(objects, build);
  const bool links_cuda = read_linked_versions(objects, build);
  // With GPU code and none of NVIDIA's libraries, the runtime is linked statically.
  if (has_code && !build.bundles_cuda) build.bundles_cuda = true;

  bool all_found = true;
  for (const elf_object& object : objects) {
    if (object.path.empty()) {
      all_found = false;
    } else if (object.soname() == "libc10.so") {
      read_libtorch_release(object.path, build);
    }
  }
  if (!has_code && !links_cuda && all_found) {
    // A program that calls dlopen may still load CUDA as it runs.
    const binary_file file(objects[0].path);
    const bool calls_dlopen = contains(elf_file(file).symbol_names(), "dlopen");
    if (!calls_dlopen || build.name == "libtorch") build.cuda = "none";
  }
  return build;
}

/// The build of a Windows program or DLL, from the GPU code in that file alone.
inline build_facts read_pe_build(const std::string& path) {
  const binary_file file(path);
  const fat_binary code(file, pe_file(file).section(".nv_fatbin"));
  return {file_name_of(followed_path(path)), "", code.compiler().text(), "", code.architectures()};
}

/// The build of the LibTorch for Windows that the DLL `library` belongs to.
inline build_facts read_windows_libtorch(const std::string& library) {
  const std::string folder = folder_of(followed_path(library));
  build_facts build = read_pe_build(folder + "/torch_cuda.dll");
  if (!file_exists(folder + "/c10_cuda.dll")) build.cuda = "none";
  read_libtorch_release(library, build);
  return build;
}

}  // namespace detail
REINS_NAMESPACE_END
