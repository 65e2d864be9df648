// Works out which files glibc's loader would load, by the rules of ld.so(8), without loading them.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../core/text.hpp"
#include "../os/binary_file.hpp"
#include "../os/environment.hpp"
#include "../os/file.hpp"
#include "elf_file.hpp"
#include "nvidia_library.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The paths that `cache`, the contents of /etc/ld.so.cache, lists for the library `name`, in its
/// order and for every architecture. Entries for particular CPUs (hwcaps) are left out.
inline std::vector<std::string> cached_libraries(std::string_view cache, std::string_view name) {
  constexpr std::size_t header_size = 48;
  constexpr std::size_t entry_size = 24;
  constexpr std::size_t max_paths = 16;
  std::vector<std::string> paths;
  // Before glibc 2.32, a table in an older format comes first.
  const std::size_t start = cache.find("glibc-ld.so.cache1.1");
  if (start == std::string_view::npos) return paths;
  cache.remove_prefix(start);
  std::uint64_t left = number_at(cache, 20, 4);
  for (std::size_t at = header_size; left-- > 0 && at + entry_size <= cache.size();
       at += entry_size) {
    const auto key = static_cast<std::size_t>(number_at(cache, at + 4, 4));
    if (key >= cache.size() || text_at(cache.substr(key, name.size() + 1), 0) != name) continue;
    if (number_at(cache, at + 16, 8) != 0) continue;
    paths.emplace_back(text_at(cache, number_at(cache, at + 8, 4)));
    if (paths.size() == max_paths) break;
  }
  return paths;
}

/// A program or shared library, and how the loader finds it.
struct elf_object {
  std::string name{};    ///< The name or path that was requested.
  std::string origin{};  ///< As library_facts::origin.
  std::string path{};    ///< Empty if the loader does not find it.
  /// The copy that came with the build, whether or not the loader picks that one.
  std::string bundled_path{};
  std::size_t parent = 0;  ///< The index of the object that first requested it.
  elf_links links{};

  /// The name under which others link it. For a preloaded library, `name` is a path.
  [[nodiscard]] std::string soname() const {
    return links.soname.empty() ? file_name_of(name) : links.soname;
  }
};

/// The libraries that a program would load under this process's environment.
class load_order {
 public:
  /// `bundle` lists the folders in which a framework itself looks for a library that the loader
  /// does not find.
  explicit load_order(const std::string& file, std::vector<std::string> bundle = {})
      : bundle_(std::move(bundle)) {
    // The loader follows symbolic links for the program's $ORIGIN, but not for a library's.
    objects_.push_back({file_name_of(file)});
    if (!try_file(objects_[0], followed_path(file), "")) return;
    const std::string preload =
        get_variable("LD_PRELOAD").value_or("") + ' ' + read_file("/etc/ld.so.preload").text;
    for (const std::string_view name : split(preload, " :\t\n")) {
      elf_object found = search(std::string(name), 0);
      found.origin = "LD_PRELOAD";
      if (!found.path.empty()) objects_.push_back(std::move(found));
    }
    add_dependencies(0);
  }

  /// Simulates dlopen(name), called by the object at index `opener`. `name` may be a path. Returns
  /// the new object's index, or 0 if it was loaded already.
  std::size_t open(const std::string& name, std::size_t opener = 0) {
    const std::size_t first = objects_.size();
    add(name, opener);
    add_dependencies(first);
    return first < objects_.size() ? first : 0;
  }

  /// Simulates a framework that opens libraries from its bundle by path. Names that the bundle
  /// lacks are skipped.
  void open_bundled(const std::vector<std::string>& names) {
    const std::size_t first = objects_.size();
    for (const std::string& name : names) {
      elf_object found{name};
      if (loaded(name) != nullptr || !try_bundle(found)) continue;
      found.bundled_path = found.path;
      objects_.push_back(std::move(found));
    }
    add_dependencies(first);
  }

  /// The program first, and then its libraries in the order of loading.
  [[nodiscard]] const std::vector<elf_object>& objects() const { return objects_; }

 private:
  static constexpr std::size_t max_objects = 1024;
  static constexpr std::size_t max_files_tried = 100000;

  void add_dependencies(std::size_t first) {
    for (std::size_t i = first; i < objects_.size(); ++i) {
      // A copy, because add() can reallocate objects_.
      const std::vector<std::string> needed = objects_[i].links.needed;
      for (const std::string& name : needed) add(name, i);
    }
  }

  elf_object* loaded(const std::string& name) {
    const auto found = std::find_if(objects_.begin(), objects_.end(), [&](const elf_object& each) {
      return each.name == name || each.links.soname == name;
    });
    return found == objects_.end() ? nullptr : &*found;
  }

  void add(const std::string& name, std::size_t parent) {
    if (name.empty() || objects_.size() >= max_objects) return;
    if (elf_object* const known = loaded(name)) {
      if (known->origin == "LD_PRELOAD" && known->bundled_path.empty()) {
        known->bundled_path = bundled_copy(name, parent);
      }
      return;
    }
    elf_object found = search(name, parent);
    found.bundled_path = bundled_copy(name, parent);
    objects_.push_back(std::move(found));
  }

  elf_object search(const std::string& name, std::size_t parent) {
    elf_object found{name, "missing"};
    found.parent = parent;
    const elf_object& requester = objects_[parent];
    if (name.find('/') != std::string::npos) {
      try_file(found, expand(name, requester), "bundled");
      return found;
    }
    if (try_rpaths(found, parent, false) ||
        try_folders(found, library_path_, objects_[0], "LD_LIBRARY_PATH", false) ||
        try_folders(found, requester.links.runpath.value_or(""), requester, "RUNPATH", false) ||
        (requester.links.searches_system && try_system(found))) {
      return found;
    }
    try_bundle(found);
    return found;
  }

  /// The path of the build's own copy of `name`, or empty. Only folders relative to $ORIGIN count,
  /// since an absolute folder names the system's toolkit.
  std::string bundled_copy(const std::string& name, std::size_t parent) {
    // If the requester is the system's copy of an NVIDIA library, its $ORIGIN is the system's too.
    // So go up to the nearest requester that belongs to the build.
    while (parent != 0 && nvidia_library_named(file_name_of(objects_[parent].name)) != nullptr &&
           followed_path(objects_[parent].path) != followed_path(objects_[parent].bundled_path)) {
      parent = objects_[parent].parent;
    }
    elf_object found{name};
    const elf_object& requester = objects_[parent];
    if (!try_rpaths(found, parent, true) &&
        !try_folders(found, requester.links.runpath.value_or(""), requester, "", true)) {
      try_bundle(found);
    }
    return found.path;
  }

  // Each try_ function fills in `found` and returns true if it finds the library.

  /// Searches the RPATH of the requester and of its ancestors. A requester with a RUNPATH uses
  /// none.
  bool try_rpaths(elf_object& found, std::size_t requester, bool only_relative) {
    if (objects_[requester].links.runpath) return false;
    for (;; requester = objects_[requester].parent) {
      const elf_object& owner = objects_[requester];
      if (try_folders(found, owner.links.rpath.value_or(""), owner, "RPATH", only_relative)) {
        return true;
      }
      if (requester == 0) return false;
    }
  }

  /// Searches a list of folders, in which an empty entry means the working directory. `owner` gives
  /// the meaning of $ORIGIN.
  bool try_folders(elf_object& found, const std::string& list, const elf_object& owner,
                   const char* origin, bool only_relative) {
    const char* const separators = std::string_view(origin) == "LD_LIBRARY_PATH" ? ":;" : ":";
    for (std::size_t at = 0;
         !list.empty() && at <= list.size() && files_tried_ < max_files_tried;) {
      const std::string entry = list.substr(at, list.find_first_of(separators, at) - at);
      at += entry.size() + 1;
      ++files_tried_;
      if (only_relative && !starts_with(entry, "$ORIGIN") && !starts_with(entry, "${ORIGIN}")) {
        continue;
      }
      const std::string folder = entry.empty() ? "." : expand(entry, owner);
      if (try_file(found, folder + '/' + found.name, origin)) return true;
    }
    return false;
  }

  bool try_system(elf_object& found) {
    for (const std::string& path : cached_libraries(cache_, found.name)) {
      if (try_file(found, path, "system")) return true;
    }
    const std::string folders = "/$LIB:/usr/$LIB:/lib64:/usr/lib64:/lib:/usr/lib";
    return try_folders(found, folders, objects_[0], "system", false);
  }

  bool try_bundle(elf_object& found) {
    for (const std::string& folder : bundle_) {
      if (try_file(found, folder + '/' + found.name, "bundled")) return true;
    }
    return false;
  }

  /// Like the loader, skips a library that was built for another architecture.
  bool try_file(elf_object& found, const std::string& path, const char* origin) {
    if (++files_tried_ > max_files_tried) return false;
    const binary_file file(path);
    elf_links links = elf_file(file).links();
    const std::uint64_t machine = objects_[0].links.machine;
    if (links.machine == 0 || (machine != 0 && links.machine != machine)) return false;
    found.origin = origin;
    found.path = path;
    found.links = std::move(links);
    return true;
  }

  /// Replaces $ORIGIN, $PLATFORM and $LIB.
  [[nodiscard]] std::string expand(std::string text, const elf_object& owner) const {
    enum : std::uint64_t { em_ppc64 = 21, em_aarch64 = 183 };
    constexpr std::size_t longest_path = 4096;
    if (text.find('$') == std::string::npos) return text;
    const std::uint64_t machine = objects_[0].links.machine;
    const std::string platform = machine == em_aarch64 ? "aarch64"
                                 : machine == em_ppc64 ? "powerpc64le"
                                                       : "x86_64";
    const std::string debian = "lib/" + platform + "-linux-gnu";
    const bool is_debian =
        text.find("LIB") != std::string::npos && binary_file("/usr/" + debian).error() == EISDIR;
    const std::string tokens[][2] = {{"ORIGIN", folder_of(owner.path)},
                                     {"PLATFORM", platform},
                                     {"LIB", is_debian ? debian : "lib64"}};
    for (const auto& [name, value] : tokens) {
      for (const std::string& token : {"${" + name + '}', '$' + name}) {
        for (std::size_t at = text.find(token); at < longest_path;
             at = text.find(token, at + value.size())) {
          text.replace(at, token.size(), value);
        }
      }
    }
    return text;
  }

  std::vector<std::string> bundle_;
  std::string library_path_ = get_variable("LD_LIBRARY_PATH").value_or("");
  std::string cache_ = read_file("/etc/ld.so.cache").text;
  std::vector<elf_object> objects_;
  std::size_t files_tried_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
