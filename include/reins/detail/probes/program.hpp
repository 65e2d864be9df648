// Reads the running program's build: what it was compiled against, and what it has loaded.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "../../versions/snapshot.hpp"
#include "../binary/build_reader.hpp"
#include "../core/text.hpp"
#include "../core/version.hpp"
#include "../os/libraries.hpp"
#include "../os/platform.hpp"
#include "../os/process.hpp"
#include "compiled.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// This program and the libraries that it has loaded. The loader does not report why it picked each
/// file, so its search is simulated. Where that leads to another file, the origin is unknown.
inline std::vector<elf_object> loaded_objects() {
  load_order simulated(own_executable());
  const auto find = [&simulated](const std::string& name) {
    const std::vector<elf_object>& all = simulated.objects();
    const auto found = std::find_if(all.begin(), all.end(), [&](const elf_object& each) {
      return file_name_of(each.name) == name;
    });
    return found == all.end() ? nullptr : &*found;
  };

  std::vector<elf_object> objects{simulated.objects().front()};
  for (const std::string& path : loaded_files()) {
    const std::string name = file_name_of(path);
    // Whether the driver has been loaded says nothing about the build.
    if (starts_with(name, "libcuda.so") || starts_with(name, "libnvidia-")) continue;
    if (find(name) == nullptr) simulated.open(path);
    const elf_object* const expected = find(name);
    if (expected == nullptr || (expected->path.empty() && !file_exists(path))) continue;
    elf_object& object = objects.emplace_back(*expected);
    if (path != object.path && followed_path(path) != followed_path(object.path)) {
      object.path = path;
      object.origin.clear();
    }
  }
  return objects;
}

/// The version that the loaded LibTorch reports, for a build whose folder has no version file.
/// Empty if that LibTorch is too old to report one.
inline std::string loaded_libtorch_version() {
  constexpr const char* symbol = "aoti_torch_abi_version";
  for (const library& each : library::defining(symbol)) {
    auto* const ask = each.find<std::uint64_t()>(symbol);
    const std::uint64_t number = ask != nullptr ? ask() : 0;
    if (number >> 56U == 0) continue;
    const auto byte = [number](unsigned shift) { return std::to_string(number >> shift & 255U); };
    return byte(56) + '.' + byte(48) + '.' + byte(40);
  }
  return {};
}

/// Refines what was read from the files with the versions of the headers and of the loaded
/// LibTorch. LibTorch's CUDA is kept, because its kernels were built with that one, whichever
/// headers the program used.
inline build_facts merge_builds(build_facts files, const build_facts& compiled) {
  const bool on_libtorch = files.name == "libtorch";
  if (on_libtorch && files.version.empty()) files.version = loaded_libtorch_version();
  if (on_libtorch && files.cuda == "none") return files;
  const version linked(files.cuda);
  const version headers(compiled.cuda);
  if (!on_libtorch && headers && (!linked || (linked.size() == 1 && linked.matches(headers)))) {
    files.cuda = compiled.cuda;
  }
  if (!compiled.cudnn.empty()) files.cudnn = compiled.cudnn;
  if (files.architectures.empty()) files.architectures = compiled.architectures;
  return files;
}

/// LibTorch's build if LibTorch is loaded, and otherwise the program's own.
inline build_facts windows_program_build() {
  for (const std::string& path : loaded_files()) {
    if (lower(file_name_of(path)) == "c10.dll") return read_windows_libtorch(path);
  }
  return read_pe_build(own_executable());
}

/// Sets the snapshot's `build`, and on Linux its `libraries`. A program that uses neither CUDA nor
/// LibTorch gets no build.
inline void describe_program(snapshot& taken) {
  const build_facts compiled = compiled_against();
  build_facts build;
  if constexpr (on_linux) {
    const std::vector<elf_object> objects = loaded_objects();
    build = merge_builds(read_elf_build(objects), compiled);
    taken.libraries = nvidia_libraries_in(objects);
    for (const elf_object& each : objects) {
      if (each.soname() != "libc10.so" || compiled.version.empty()) continue;
      // The headers' release counts as the bundled one, so that another libc10 is seen as shadowing
      // it.
      taken.libraries.push_back({"libc10.so", version(build.version).text(), each.origin,
                                 compiled.version, followed_path(each.path)});
    }
  } else {
    build = merge_builds(on_windows ? windows_program_build() : build_facts{}, compiled);
  }
  const bool uses_cuda = version(build.cuda) || !build.cudnn.empty() ||
                         !build.architectures.empty() || !taken.libraries.empty();
  if (build.name == "libtorch" || uses_cuda) taken.build = build;
}

}  // namespace detail
REINS_NAMESPACE_END
