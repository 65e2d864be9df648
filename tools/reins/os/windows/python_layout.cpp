#include "os/python_layout.hpp"

#include <cstddef>
#include <reins/detail/os/environment.hpp>
#include <reins/detail/os/file.hpp>
#include <string_view>

#include "run/program.hpp"

namespace cli {
namespace {

using reins::detail::get_variable;
using reins::detail::trim;

/// The value of `key` in the text of pyvenv.cfg.
std::string venv_setting(const std::string& settings, std::string_view key) {
  for (const std::string_view line : reins::detail::split(settings, "\r\n")) {
    const std::size_t sign = line.find('=');
    if (trim(line.substr(0, sign)) == key) return std::string{trim(line.substr(sign + 1))};
  }
  return {};
}

/// The user's site folder is named for the Python version, which is read from a name such as
/// python311.dll.
std::optional<std::string> user_site(const std::string& base) {
  const std::optional<std::string> data = get_variable("APPDATA");
  if (!data || !get_variable("PYTHONNOUSERSITE").value_or("").empty()) return std::nullopt;
  for (const std::string& name : reins::detail::list_folder(base)) {
    const std::string stem = name.substr(0, name.find(".dll"));
    if (stem == name || stem == "python3" || !reins::detail::starts_with(stem, "python3")) continue;
    return *data + "/Python/" + stem + "/site-packages";
  }
  return std::nullopt;
}

}  // namespace

// python.exe comes first. Neither a venv nor python.org's installer has python3.exe, so that is
// usually the Microsoft Store's placeholder.
std::optional<std::string> python_on_path() {
  std::optional<std::string> found = executable_named("python.exe");
  return found ? found : executable_named("python3.exe");
}

std::string python_named(const std::string& python) {
  for (const char* inside : {"", "\\Scripts\\python.exe", "\\python.exe"}) {
    if (std::optional<std::string> found = executable_named(python + inside)) return *found;
  }
  return python;
}

std::vector<std::string> site_folders(const std::string& python) {
  const std::string listed = get_variable("PYTHONPATH").value_or("");
  const std::vector<std::string_view> first = reins::detail::split(listed, ";");
  std::vector<std::string> folders{first.begin(), first.end()};

  std::string base = python.substr(0, python.find_last_of("\\/:") + 1) + '.';
  const reins::detail::file_contents settings = reins::detail::read_file(base + "/../pyvenv.cfg");
  if (settings.error == 0) {
    folders.push_back(base + "/../Lib/site-packages");
    if (venv_setting(settings.text, "include-system-site-packages") != "true") return folders;
    base = venv_setting(settings.text, "home");
  }
  if (const std::optional<std::string> own = user_site(base)) folders.push_back(*own);
  folders.push_back(base + "/Lib/site-packages");
  return folders;
}

}  // namespace cli
