// Reads somebody else's program or library. Nothing of it is run or loaded.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "../core/error.hpp"
#include "../detail/binary/elf_file.hpp"
#include "../detail/binary/fat_binary.hpp"
#include "../detail/binary/load_order.hpp"
#include "../detail/binary/nvidia_library.hpp"
#include "../detail/binary/pe_file.hpp"
#include "../detail/core/version.hpp"
#include "../detail/os/binary_file.hpp"
#include "../detail/os/file.hpp"
#include "../detail/os/platform.hpp"
#include "snapshot.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Throws unless it is a program or library of this system.
inline void require_binary(const std::string& path) {
  const binary_file file(path);
  if constexpr (on_windows) {
    if (pe_file(file)) return;
  } else if (elf_file(file)) {
    return;
  }
  const std::string cause = file.error() != 0 ? std::generic_category().message(file.error())
                            : file.read(0, 2) == "#!"
                                ? "it is a script: name the program or library that it runs"
                            : on_windows ? "it is not a Windows program or DLL"
                                         : "it is not a 64-bit Linux program or library";
  throw invalid_request("cannot read " + escape(path) + ": " + cause);
}

/// A preloaded library is asked for by its path.
template <class Object>
std::string linked_name(const Object& object) {
  return object.links.soname.empty() ? file_name_of(object.name) : object.links.soname;
}

template <class Order>
std::vector<library_facts> nvidia_libraries_in(const Order& order) {
  std::vector<library_facts> libraries;
  for (const auto& each : order.objects()) {
    library_facts found{linked_name(each)};
    if (&each == &order.objects()[0] || nvidia_library_named(found.name) == nullptr) continue;
    found.origin = each.origin;
    found.path = followed_path(each.path);
    found.version = nvidia_library_version(found.path);
    const std::string bundled = followed_path(each.bundled_path);
    found.bundled_version = bundled == found.path ? found.version : nvidia_library_version(bundled);
    libraries.push_back(found);
  }
  return libraries;
}

/// The file's own kernels decide. If it has none, those of its largest library that is not
/// NVIDIA's do. Returns whether any has GPU code.
template <class Order>
bool read_gpu_code(const Order& order, build_facts& build) {
  const auto read = [&build](const std::string& path) {
    const binary_file file(path);
    const fat_binary code(file, elf_file(file).section(".nv_fatbin"));
    if (code.compiler() || !code.architectures().empty()) build.cuda = code.compiler().text();
    build.architectures = code.architectures();
  };
  read(order.objects()[0].path);
  if (!build.architectures.empty()) return true;

  std::uint64_t most = 0;
  std::string largest;
  for (const auto& each : order.objects()) {
    if (&each == &order.objects()[0] || each.origin == "LD_PRELOAD") continue;
    if (nvidia_library_named(linked_name(each)) != nullptr) continue;
    const binary_file file(each.path);
    const std::uint64_t size = elf_file(file).section(".nv_fatbin").size;
    if (size <= most) continue;
    most = size;
    largest = each.path;
  }
  read(largest);
  return most > 0 || !build.cuda.empty();
}

/// Takes CUDA's and cuDNN's versions from the names of the libraries that are needed. Returns
/// whether any library is NVIDIA's.
template <class Order>
bool read_linked_versions(const Order& order, build_facts& build) {
  bool uses_cuda = false;
  for (const auto& each : order.objects()) {
    if (each.origin == "LD_PRELOAD" && each.bundled_path.empty()) continue;
    const std::string name = linked_name(each);
    uses_cuda = uses_cuda || name == "libcuda.so.1";
    if (nvidia_library_named(name) == nullptr) continue;
    uses_cuda = true;
    if (&each != &order.objects()[0]) {
      build.bundles_cuda = build.bundles_cuda.value_or(true) && !each.bundled_path.empty();
    }
    const version named = version_in_file_name(name);
    if (starts_with(name, "libcudnn") && build.cudnn.empty()) build.cudnn = named.text();
    const version runtime = named[0] >= 11 ? named.first(1) : named;
    if (starts_with(name, "libcudart") && runtime && !runtime.matches(version(build.cuda))) {
      build.cuda = runtime.text();
    }
  }
  return uses_cuda;
}

/// LibTorch's archives hold a file `build-version`, and PyTorch's wheels `version.py`.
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

template <class Order>
build_facts build_of(const Order& order) {
  build_facts build{file_name_of(order.objects()[0].path)};
  const bool has_code = read_gpu_code(order, build);
  const bool links_cuda = read_linked_versions(order, build);
  if (has_code && !build.bundles_cuda) build.bundles_cuda = true;  // The runtime is linked in.

  bool whole = true;
  for (const auto& each : order.objects()) {
    whole = whole && !each.path.empty();
    if (linked_name(each) == "libc10.so" && !each.path.empty()) {
      read_libtorch_release(each.path, build);
    }
  }
  if (!has_code && !links_cuda && whole) {
    // A file that opens libraries as it runs may well open CUDA's.
    const binary_file file(order.objects()[0].path);
    const bool opens = contains(elf_file(file).symbol_names(), "dlopen");
    if (!opens || build.name == "libtorch") build.cuda = "none";
  }
  return build;
}

/// Of a Windows program or DLL, by its own kernels alone.
inline build_facts build_of_pe(const std::string& path) {
  const binary_file file(path);
  const fat_binary code(file, pe_file(file).section(".nv_fatbin"));
  return {file_name_of(followed_path(path)), "", code.compiler().text(), "", code.architectures()};
}

/// Of the LibTorch for Windows that has the DLL `library`.
inline build_facts windows_libtorch(const std::string& library) {
  const std::string folder = folder_of(followed_path(library));
  build_facts build = build_of_pe(folder + "/torch_cuda.dll");
  if (!file_exists(folder + "/c10_cuda.dll")) build.cuda = "none";
  read_libtorch_release(library, build);
  return build;
}

}  // namespace detail

/// What the ELF file at `path` was built with, as far as it and the libraries that it needs tell.
/// Its name is "libtorch" if it uses that, and otherwise the file's. A version may have only its
/// first number. Throws invalid_request if the file is unreadable, or is no 64-bit ELF file.
///
/// On Windows it takes a program or DLL, and reads only the GPU code in that file.
[[nodiscard]] inline build_facts read_binary(const std::string& path) {
  detail::require_binary(path);
  if constexpr (detail::on_windows) {
    return detail::build_of_pe(path);
  } else {
    return detail::build_of(detail::load_order(path));
  }
}

/// NVIDIA's libraries that the loader would pick for the file at `path`, under this process's
/// environment. The driver's, and any that the file opens as it runs, are not among them. Throws
/// as read_binary does, and on any system but Linux.
[[nodiscard]] inline std::vector<library_facts> read_libraries(const std::string& path) {
  if (!detail::on_linux) throw invalid_request("only Linux's loader can be followed");
  detail::require_binary(path);
  return detail::nvidia_libraries_in(detail::load_order(path));
}

REINS_NAMESPACE_END
