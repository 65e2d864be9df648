#include "os/python_layout.hpp"

#include <cstdlib>
#include <filesystem>
#include <reins/detail/os/environment.hpp>
#include <reins/detail/os/file.hpp>
#include <string_view>
#include <system_error>

#include "run/program.hpp"

namespace cli {
namespace {

using reins::detail::file_exists;
using reins::detail::get_variable;
using reins::detail::list_folder;
using reins::detail::starts_with;
namespace fs = std::filesystem;

std::optional<std::string> python_in(const std::string& folder) {
  if (auto found = executable_named(folder + "/python3")) return found;
  return executable_named(folder + "/python");
}

std::vector<std::string_view> folders_on_path() {
  const char* const path = std::getenv("PATH");
  return reins::detail::split(path != nullptr ? path : "", ":");
}

/// Names such as "python3.11" in the prefix's lib folder. Only `own`, if that exists there.
std::vector<std::string> library_names(const fs::path& prefix, const std::string& own) {
  std::vector<std::string> names;
  if (own.find('.') != std::string::npos && file_exists(prefix / "lib" / own)) return {own};
  for (const std::string& name : list_folder(prefix / "lib")) {
    if (starts_with(name, "python3.")) names.push_back(name);
  }
  return names;
}

void add_site_folders(const fs::path& prefix, const std::string& library,
                      std::vector<std::string>& folders) {
  for (const char* const lib : {"local/lib", "lib", "lib64"}) {
    folders.push_back(prefix / lib / library / "site-packages");
    folders.push_back(prefix / lib / library / "dist-packages");
  }
}

}  // namespace

std::optional<std::string> python_on_path() {
  for (const std::string_view folder : folders_on_path()) {
    if (auto found = python_in(std::string{folder})) return found;
  }
  return std::nullopt;
}

std::string python_named(const std::string& python) {
  if (python.find('/') == std::string::npos) {
    for (const std::string_view folder : folders_on_path()) {
      if (auto found = executable_named(std::string{folder} + '/' + python)) return *found;
    }
  }
  return python_in(python + "/bin").value_or(python_in(python).value_or(python));
}

std::vector<std::string> site_folders(const std::string& python) {
  const std::string listed = get_variable("PYTHONPATH").value_or("");
  const std::vector<std::string_view> first = reins::detail::split(listed, ":");
  std::vector<std::string> folders{first.begin(), first.end()};

  std::error_code ignored;
  const fs::path real = fs::canonical(python, ignored);
  const fs::path environment = fs::path{python}.parent_path() / "..";
  const reins::detail::file_contents settings =
      reins::detail::read_file(environment / "pyvenv.cfg");
  if (settings.error == 0) {
    for (const std::string& library : library_names(environment, real.filename())) {
      add_site_folders(environment, library, folders);
    }
    if (settings.text.find("site-packages = true") == std::string::npos) return folders;
  }
  const fs::path base = real.parent_path().parent_path();
  for (const std::string& library : library_names(base, real.filename())) {
    if (get_variable("PYTHONNOUSERSITE").value_or("").empty()) {
      add_site_folders(fs::path{get_variable("HOME").value_or("/")} / ".local", library, folders);
    }
    add_site_folders(base, library, folders);
  }
  folders.push_back(base / "lib/python3/dist-packages");
  return folders;
}

}  // namespace cli
