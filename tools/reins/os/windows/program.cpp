#include "run/program.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reins/detail/os/binary_file.hpp>
#include <reins/detail/os/environment.hpp>
#include <reins/detail/os/file.hpp>

#include "common/errors.hpp"
#include "os/windows/child.hpp"

namespace cli {
namespace {

constexpr const char* path_marks = "\\/:";

bool is_path(const std::string& name) {
  return name.find_first_of(path_marks) != std::string::npos;
}

std::string last_part(const std::string& path) {
  return path.substr(path.find_last_of(path_marks) + 1);
}

/// Uses attributes, because Microsoft Store aliases are links that cannot be opened.
bool is_file(const std::string& path) {
  const DWORD attributes = ::GetFileAttributesW(native_path(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0;
}

/// Where `name` may be, before an extension is added. As in PowerShell, the working folder is not
/// searched.
std::vector<std::string> places_for(const std::string& name) {
  if (is_path(name)) return {name};
  std::vector<std::string> paths;
  std::string folder;
  bool inside = false;  // Inside quotation marks, a semicolon is part of the name.
  for (const char letter : reins::detail::get_variable("PATH").value_or("") + ';') {
    if (letter == '"') {
      inside = !inside;
    } else if (letter != ';' || inside) {
      folder += letter;
    } else if (!folder.empty()) {
      paths.push_back(folder.append(folder.back() == '\\' ? "" : "\\").append(name));
      folder.clear();
    }
  }
  return paths;
}

/// A file with no extension is skipped: it is usually a POSIX shell script beside the real program.
std::optional<std::string> with_extension(const std::string& path) {
  const std::string name = last_part(path);
  if (name.empty()) return std::nullopt;
  if (name.find('.') != std::string::npos && is_file(path)) return path;
  const std::string extensions =
      reins::detail::lower(reins::detail::get_variable("PATHEXT").value_or(".com;.exe;.bat;.cmd"));
  for (const std::string_view extension : reins::detail::split(extensions, "; ")) {
    if (std::string whole = path + std::string{extension}; is_file(whole)) return whole;
  }
  return std::nullopt;
}

std::string hint_for_missing(const std::string& name) {
  if (name.empty()) return ": its name is empty";
  // Spaces are common in paths.
  if (name.find_first_of(is_path(name) ? "|&<>" : " |&<>") != std::string::npos) {
    return ": no shell reads it, so give each word apart, or write cmd /c \"...\"";
  }
  if (name.find('=') != std::string::npos) return ": set variables before reins run";
  if (is_path(name)) return "";
  return with_extension(name) ? " on PATH: write .\\" + name : " on PATH";
}

}  // namespace

std::optional<std::string> executable_named(const std::string& name) {
  for (const std::string& place : places_for(name)) {
    if (std::optional<std::string> path = with_extension(place)) return path;
  }
  return std::nullopt;
}

std::string find_program(const std::string& name) {
  if (const std::optional<std::string> path = executable_named(name)) {
    refuse_batch_file(*path);
    return *path;
  }
  for (const std::string& place : places_for(name)) {
    if (!is_file(place)) continue;
    throw cannot_execute::refusal(
        place, "it has no extension: put its interpreter, such as python, before it");
  }
  if (is_path(name) && reins::detail::file_exists(name)) {
    throw cannot_execute::refusal(name, "it is not a file");
  }
  throw cannot_execute::missing(is_path(name) ? name : excerpt(name), hint_for_missing(name));
}

std::string program_name(const std::string& path) {
  const std::string name = reins::detail::lower(last_part(path));
  const std::size_t dot = std::min(name.rfind('.'), name.size());
  return name.substr(dot) == ".exe" ? name.substr(0, dot) : name;
}

std::vector<std::string> interpreter_of(const std::string& path) {
  // pip's launcher is followed by the "#!" line, and then by a small zip file with the script.
  constexpr std::uint64_t most = 4096;
  const reins::detail::binary_file file{path};
  const std::string tail = file.read(file.size() - std::min(file.size(), most), most);
  const std::size_t zip = tail.find("\nPK\3\4");
  const std::size_t mark = tail.rfind("#!", zip);
  if (zip == std::string::npos || mark == std::string::npos) return {};
  return {std::string{reins::detail::trim(tail.substr(mark + 2, zip - mark - 2), "\"\r\n")}};
}

}  // namespace cli
