// Works out which files glibc's loader would load, by the rules of ld.so(8), and loads none.
#pragma once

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
#include "loader_cache.hpp"
#include "nvidia_library.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Under this process's environment and the system's settings.
class load_order {
 public:
  struct object {
    std::string name{};    ///< As it was asked for.
    std::string origin{};  ///< As in library_facts.
    std::string path{};    ///< Empty if it is missing.
    /// The copy that the build's own paths lead to, whether or not the loader picks it.
    std::string bundled_path{};
    std::size_t parent = 0;  ///< The object that first asked for it.
    elf_links links{};
  };

  /// `bundle` holds folders in which a framework looks for what the loader does not find.
  explicit load_order(const std::string& file, std::vector<std::string> bundle = {})
      : bundle_(std::move(bundle)) {
    // Only the program's own $ORIGIN has its links followed.
    objects_.push_back({file_name_of(file)});
    if (!try_file(objects_[0], followed_path(file), "")) return;
    const std::string preload =
        get_variable("LD_PRELOAD").value_or("") + ' ' + read_file("/etc/ld.so.preload").text;
    for (const std::string_view name : split(preload, " :\t\n")) {
      object found = search(std::string(name), 0);
      found.origin = "LD_PRELOAD";
      if (!found.path.empty()) objects_.push_back(std::move(found));
    }
    add_dependencies(0);
  }

  /// As if the object at `opener` called dlopen. `name` may be a path. Returns its place among the
  /// objects, or 0 if it was there already.
  std::size_t open(const std::string& name, std::size_t opener = 0) {
    const std::size_t first = objects_.size();
    add(name, opener);
    add_dependencies(first);
    return first < objects_.size() ? first : 0;
  }

  /// As if the framework opened by path those of `names` that its bundle has.
  void open_bundled(const std::vector<std::string>& names) {
    const std::size_t first = objects_.size();
    for (const std::string& name : names) {
      object found{name};
      if (loaded(name) != nullptr || !try_bundle(found)) continue;
      found.bundled_path = found.path;
      objects_.push_back(std::move(found));
    }
    add_dependencies(first);
  }

  /// The file itself, and then the rest in the order of loading.
  [[nodiscard]] const std::vector<object>& objects() const { return objects_; }

 private:
  static constexpr std::size_t most_objects = 1024;
  static constexpr std::size_t most_files_tried = 100000;

  void add_dependencies(std::size_t first) {
    for (std::size_t i = first; i < objects_.size(); ++i) {
      const std::vector<std::string> needed =
          objects_[i].links.needed;  // Adding moves the objects.
      for (const std::string& name : needed) add(name, i);
    }
  }

  object* loaded(const std::string& name) {
    for (object& each : objects_) {
      if (each.name == name || each.links.soname == name) return &each;
    }
    return nullptr;
  }

  void add(const std::string& name, std::size_t parent) {
    if (name.empty() || objects_.size() >= most_objects) return;
    if (object* const known = loaded(name)) {
      if (known->origin == "LD_PRELOAD" && known->bundled_path.empty()) {
        known->bundled_path = bundled_copy(name, parent);
      }
      return;
    }
    object found = search(name, parent);
    found.bundled_path = bundled_copy(name, parent);
    objects_.push_back(std::move(found));
  }

  object search(const std::string& name, std::size_t parent) {
    object found{name, "missing"};
    found.parent = parent;
    const object& asker = objects_[parent];
    if (name.find('/') != std::string::npos) {
      try_file(found, expand(name, asker), "bundled");
      return found;
    }
    if (try_rpaths(found, parent, false) ||
        try_folders(found, library_path_, objects_[0], "LD_LIBRARY_PATH", false) ||
        try_folders(found, asker.links.runpath.value_or(""), asker, "RUNPATH", false) ||
        (asker.links.searches_system && try_system(found))) {
      return found;
    }
    try_bundle(found);
    return found;
  }

  /// Only a path from $ORIGIN moves with the build. An absolute one names the system's toolkit.
  std::string bundled_copy(const std::string& name, std::size_t parent) {
    // What lies beside the system's copy of a library is the system's too.
    while (parent != 0 && nvidia_library_named(file_name_of(objects_[parent].name)) != nullptr &&
           followed_path(objects_[parent].path) != followed_path(objects_[parent].bundled_path)) {
      parent = objects_[parent].parent;
    }
    object found{name};
    const object& asker = objects_[parent];
    if (!try_rpaths(found, parent, true) &&
        !try_folders(found, asker.links.runpath.value_or(""), asker, "", true)) {
      try_bundle(found);
    }
    return found.path;
  }

  /// An RPATH also serves what its libraries need, unless they have a RUNPATH.
  bool try_rpaths(object& found, std::size_t asker, bool only_relative) {
    if (objects_[asker].links.runpath) return false;
    for (;; asker = objects_[asker].parent) {
      const object& owner = objects_[asker];
      if (try_folders(found, owner.links.rpath.value_or(""), owner, "RPATH", only_relative)) {
        return true;
      }
      if (asker == 0) return false;
    }
  }

  /// An empty entry is the working folder.
  bool try_folders(object& found, const std::string& list, const object& owner, const char* origin,
                   bool only_relative) {
    const char* const separators = &list == &library_path_ ? ":;" : ":";
    for (std::size_t at = 0; !list.empty() && at <= list.size() && tried_ < most_files_tried;) {
      const std::string entry = list.substr(at, list.find_first_of(separators, at) - at);
      at += entry.size() + 1;
      ++tried_;
      if (only_relative && !starts_with(entry, "$ORIGIN") && !starts_with(entry, "${ORIGIN}")) {
        continue;
      }
      const std::string folder = entry.empty() ? "." : expand(entry, owner);
      if (try_file(found, folder + '/' + found.name, origin)) return true;
    }
    return false;
  }

  bool try_system(object& found) {
    for (const std::string& path : cached_libraries(cache_, found.name)) {
      if (try_file(found, path, "system")) return true;
    }
    const std::string folders = "/$LIB:/usr/$LIB:/lib64:/usr/lib64:/lib:/usr/lib";
    return try_folders(found, folders, objects_[0], "system", false);
  }

  bool try_bundle(object& found) {
    for (const std::string& folder : bundle_) {
      if (try_file(found, folder + '/' + found.name, "bundled")) return true;
    }
    return false;
  }

  /// The loader passes over a library for another machine.
  bool try_file(object& found, const std::string& path, const char* origin) {
    if (++tried_ > most_files_tried) return false;
    const binary_file file(path);
    elf_links links = elf_file(file).links();
    const std::uint64_t machine = objects_[0].links.machine;
    if (links.machine == 0 || (machine != 0 && links.machine != machine)) return false;
    found.origin = origin;
    found.path = path;
    found.links = std::move(links);
    return true;
  }

  [[nodiscard]] std::string expand(std::string text, const object& owner) const {
    enum : std::uint64_t { power = 21, arm = 183 };
    constexpr std::size_t longest_path = 4096;
    if (text.find('$') == std::string::npos) return text;
    const std::uint64_t machine = objects_[0].links.machine;
    const std::string platform = machine == arm     ? "aarch64"
                                 : machine == power ? "powerpc64le"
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
  std::vector<object> objects_;
  std::size_t tried_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
