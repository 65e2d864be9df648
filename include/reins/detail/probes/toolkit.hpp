// Finds the system's CUDA toolkit and cuDNN by reading files. Nothing is run or loaded.
//
// `root` is put before every path. It is empty for this machine, and a fixture's folder in tests.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../binary/nvidia_library.hpp"
#include "../core/text.hpp"
#include "../core/version.hpp"
#include "../os/binary_file.hpp"
#include "../os/environment.hpp"
#include "../os/file.hpp"
#include "host.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The "include" or "lib" folders under `prefix`, in the layouts of NVIDIA, conda and
/// distributions.
inline std::vector<std::string> toolkit_folders(const std::string& prefix,
                                                const std::string& kind) {
  const std::string plain = prefix + '/' + kind + '/';
  std::vector<std::string> folders;
  if (kind == "lib") folders.push_back(prefix + "/lib64/");
  folders.push_back(plain);
  for (const char* const triplet : {"x86_64-linux-gnu/", "aarch64-linux-gnu/"}) {
    folders.push_back(plain + triplet);
  }
  const std::string targets = prefix + "/targets/";
  for (const std::string& target : sorted_names(targets)) {
    folders.push_back((targets + target).append("/").append(kind).append("/"));
  }
  return folders;
}

/// The version of the toolkit at `prefix`, such as "12.4", or empty if there is none.
inline std::string toolkit_version(const std::string& prefix) {
  // From 11.1: {"cuda": {"name": "CUDA SDK", "version": "12.4.1"}, ...}
  const std::string json = read_file(prefix + "/version.json").text;
  const std::size_t sdk = json.find("\"cuda\"");
  if (const std::size_t key = json.find("\"version\"", sdk); key < json.find('}', sdk)) {
    const std::string_view value = trim(std::string_view(json).substr(key + 9), " \t\r\n:");
    if (const version found(value); found.size() > 1) return found.first(2).text();
  }
  const version found(line_after(read_file(prefix + "/version.txt").text, "CUDA Version"));
  if (found.size() > 1) return found.first(2).text();
  for (const std::string& folder : toolkit_folders(prefix, "include")) {
    const auto number = macro_number(read_file(folder + "cuda.h").text, "CUDA_VERSION");
    if (number) return cuda_number_text(*number);
  }
  return {};
}

/// The folders that may hold a toolkit, in the order in which build tools search them.
inline std::vector<std::string> toolkit_prefixes(const std::string& root,
                                                 const environment& variables) {
  std::vector<std::string> prefixes;
  const auto add_variable = [&](const char* name) {
    const std::string_view value = trim_value(variables[name]);
    if (!value.empty()) prefixes.push_back(root + std::string(value));
  };
  add_variable("CUDA_HOME");
  add_variable("CUDA_PATH");
  for (const std::string_view folder : split(variables["PATH"], ":")) {
    const std::string nvcc = root + std::string(folder) + "/nvcc";
    if (!file_exists(nvcc)) continue;
    prefixes.push_back(folder_of(folder_of(followed_path(nvcc))));
    break;
  }
  add_variable("CONDA_PREFIX");
  prefixes.push_back(root + "/usr/local/cuda");

  // Of several toolkits with no /usr/local/cuda link to choose one, take the newest.
  constexpr std::string_view stem = "cuda-";
  version newest;
  std::string newest_name;
  for (const std::string& name : sorted_names(root + "/usr/local", stem)) {
    const version each(std::string_view(name).substr(stem.size()));
    if (each.size() != 2 || (newest && !each.is_after(newest))) continue;
    newest = each;
    newest_name = name;
  }
  if (newest) prefixes.push_back(root + "/usr/local/" + newest_name);
  prefixes.push_back(root + "/opt/cuda");
  prefixes.push_back(root + "/usr");
  return prefixes;
}

/// The version of the cuDNN headers under `prefix`, such as "9.1.0", or empty if there are none.
inline std::string cudnn_headers_version(const std::string& prefix) {
  for (const std::string& folder : toolkit_folders(prefix, "include")) {
    // Up to cuDNN 7 the numbers are in cudnn.h. Debian's packages add the major to each name.
    for (const char* const name :
         {"cudnn_version.h", "cudnn.h", "cudnn_version_v9.h", "cudnn_version_v8.h", "cudnn_v7.h"}) {
      const version found = version_in_macros(read_file(folder + name).text, "CUDNN_");
      if (found) return found.text();
    }
  }
  return {};
}

/// The real path of the cuDNN in `folder`: libcudnn.so, which a build would link, or else the
/// newest.
inline std::string cudnn_file_in(const std::string& folder) {
  if (file_exists(folder + "/libcudnn.so")) return followed_path(folder + "/libcudnn.so");
  const auto number = [](const std::string& path) {
    return version_in_file_name(file_name_of(path));
  };
  std::string chosen;
  for (const std::string& name : sorted_names(folder, "libcudnn.so.")) {
    const std::string file = followed_path((folder + '/').append(name));
    if (!file_exists(file)) continue;
    if (chosen.empty() || number(file).is_after(number(chosen))) {
      chosen = file;
    }
  }
  return chosen;
}

struct toolkit_versions {
  std::string toolkit{};
  std::string cudnn{};
  std::string cudnn_headers{};
};

/// The first toolkit, cuDNN library and cuDNN headers that are found. The library is looked for on
/// LD_LIBRARY_PATH first.
inline toolkit_versions find_toolkit(const std::string& root, const environment& variables) {
  toolkit_versions found;
  std::string cudnn_file;
  for (const std::string_view folder : split(variables["LD_LIBRARY_PATH"], ":;")) {
    if (cudnn_file.empty()) cudnn_file = cudnn_file_in(root + std::string(folder));
  }
  for (const std::string& prefix : toolkit_prefixes(root, variables)) {
    if (found.toolkit.empty()) found.toolkit = toolkit_version(prefix);
    if (found.cudnn_headers.empty()) found.cudnn_headers = cudnn_headers_version(prefix);
    for (const std::string& folder : toolkit_folders(prefix, "lib")) {
      if (cudnn_file.empty()) cudnn_file = cudnn_file_in(folder);
    }
  }
  found.cudnn = nvidia_library_version(cudnn_file);
  return found;
}

/// The version of the newest cuDNN DLL in `folder`. A name such as cudnn64_9.dll has only the major
/// version, so the rest comes from the headers beside the folder, if they match.
inline std::string cudnn_dll_version(const std::string& folder) {
  version newest;
  for (const std::string& name : list_folder(folder)) {
    const version each(text_after(name, "cudnn64_"));
    const bool is_dll = lower(name) == "cudnn64_" + each.text() + ".dll";
    if (is_dll && (!newest || each.is_after(newest))) newest = each;
  }
  if (!newest) return {};
  const std::string headers = cudnn_headers_version(folder + "/..");
  return newest.matches(version(headers)) ? headers : newest.text();
}

/// find_toolkit for Windows, where NVIDIA's installer sets CUDA_PATH and the loader searches PATH.
inline toolkit_versions find_windows_toolkit(const environment& variables) {
  toolkit_versions found;
  std::vector<std::string> prefixes;
  const auto add_variable = [&](const char* name, const char* inside) {
    const std::string_view value = trim_value(variables[name]);
    if (!value.empty()) prefixes.push_back(std::string(value) + inside);
  };
  add_variable("CUDA_PATH", "");
  add_variable("CUDA_HOME", "");
  for (const std::string_view entry : split(variables["PATH"], ";")) {
    const std::string folder(trim_value(entry));
    if (file_exists(folder + "/nvcc.exe")) prefixes.push_back(folder + "/..");
    if (found.cudnn.empty()) found.cudnn = cudnn_dll_version(folder);
  }
  add_variable("CONDA_PREFIX", "/Library");
  for (const std::string& prefix : prefixes) {
    if (found.toolkit.empty()) found.toolkit = toolkit_version(prefix);
    if (found.cudnn_headers.empty()) found.cudnn_headers = cudnn_headers_version(prefix);
    if (found.cudnn.empty()) found.cudnn = cudnn_dll_version(prefix + "/bin");
  }
  return found;
}

}  // namespace detail
REINS_NAMESPACE_END
