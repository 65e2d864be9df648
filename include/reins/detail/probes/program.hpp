// The running program as a build: what it was compiled against, and what it has loaded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "../../versions/binary.hpp"
#include "../../versions/snapshot.hpp"
#include "../core/text.hpp"
#include "../core/version.hpp"
#include "../os/libraries.hpp"
#include "../os/platform.hpp"
#include "../os/process.hpp"
#include "compiled.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A load_order of just the files that are loaded. The loader does not say why it took each, so
/// that is worked out again, and is unknown where the result is another file.
class loaded_order {
 public:
  using object = load_order::object;

  loaded_order() {
    load_order worked_out(own_executable());
    const std::vector<std::string> paths = loaded_files();
    objects_.push_back(worked_out.objects()[0]);
    for (const std::string& path : paths) {
      const std::string name = file_name_of(path);
      // Whether the driver has been loaded says nothing about the build.
      if (starts_with(name, "libcuda.so") || starts_with(name, "libnvidia-")) continue;
      if (named(worked_out, name) == nullptr) worked_out.open(path);
      const object* const expected = named(worked_out, name);
      if (expected == nullptr || (expected->path.empty() && !file_exists(path))) continue;
      objects_.push_back(*expected);
      if (path == expected->path || followed_path(path) == followed_path(expected->path)) continue;
      objects_.back().path = path;
      objects_.back().origin.clear();
    }
  }

  [[nodiscard]] const std::vector<object>& objects() const { return objects_; }

 private:
  static const object* named(const load_order& order, const std::string& name) {
    for (const object& each : order.objects()) {
      if (file_name_of(each.name) == name) return &each;
    }
    return nullptr;
  }

  std::vector<object> objects_;
};

/// By LibTorch's own word, for a build whose folder does not tell. Empty if it is too old to say.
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

/// What the files tell, made exact by the headers. LibTorch's kernels were built with its own CUDA,
/// whichever headers the program saw.
inline build_facts merge_builds(build_facts files, const build_facts& compiled) {
  const bool on_libtorch = files.name == "libtorch";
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

/// LibTorch's, if it is loaded, and otherwise the program's own.
inline build_facts windows_program_build() {
  for (const std::string& path : loaded_files()) {
    if (lower(file_name_of(path)) == "c10.dll") return windows_libtorch(path);
  }
  return build_of_pe(own_executable());
}

/// Sets `build`, and on Linux `libraries`. A program with neither CUDA nor LibTorch has no build.
inline void describe_program(snapshot& taken) {
  const build_facts compiled = compiled_against();
  const auto completed = [&compiled](const build_facts& files) {
    build_facts merged = merge_builds(files, compiled);
    if (merged.name == "libtorch" && merged.version.empty())
      merged.version = loaded_libtorch_version();
    return merged;
  };
  build_facts build;
  if constexpr (on_linux) {
    const loaded_order order;
    build = completed(build_of(order));
    taken.libraries = nvidia_libraries_in(order);
    for (const auto& each : order.objects()) {
      if (linked_name(each) != "libc10.so" || compiled.version.empty()) continue;
      // The release of the headers is the one that the program came with.
      taken.libraries.push_back({"libc10.so", version(build.version).text(), each.origin,
                                 compiled.version, followed_path(each.path)});
    }
  } else {
    build = completed(on_windows ? windows_program_build() : build_facts{});
  }
  const bool uses_cuda = version(build.cuda) || !build.cudnn.empty() ||
                         !build.architectures.empty() || !taken.libraries.empty();
  if (build.name == "libtorch" || uses_cuda) taken.build = build;
}

}  // namespace detail
REINS_NAMESPACE_END
