#include "common/python/wheel_files.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reins/detail/binary/bytes.hpp>
#include <reins/detail/core/text.hpp>
#include <reins/detail/core/version.hpp>
#include <reins/detail/os/binary_file.hpp>
#include <reins/detail/os/file.hpp>
#include <vector>

namespace cli {
namespace {

using reins::detail::split;
using reins::detail::starts_with;
using reins::detail::text_after;
using reins::detail::trim;

std::string normal_name(std::string_view name) {
  std::string normal = reins::detail::lower(name);
  std::replace(normal.begin(), normal.end(), '-', '_');
  return normal;
}

/// The value that is assigned in `rest`, the part of a line after a name.
std::string_view assigned(std::string_view rest) {
  const bool in_table = starts_with(rest, "'") || starts_with(rest, "\"");
  if (in_table) {
    rest = trim(rest.substr(1));
    if (!starts_with(rest, ":") && !starts_with(rest, ",")) return {};
    rest.remove_prefix(1);
  } else if (starts_with(trim(rest), "=") || starts_with(rest, ":")) {
    rest = text_after(rest, "=");
  } else if (!starts_with(rest, " \"")) {
    return {};
  }
  rest = trim(rest);
  if (starts_with(rest, "'") || starts_with(rest, "\"")) {
    return rest.substr(1, rest.find(rest[0], 1) - 1);
  }
  return rest.substr(0, rest.find_first_of(" ,)}#"));
}

}  // namespace

std::string text_of(const std::string& path) {
  return reins::detail::binary_file{path}.read(0, std::uint64_t{1} << 20U);
}

std::string first_present(const std::string& folder, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string path = folder + '/' + name;
    if (reins::detail::file_exists(path)) return path;
  }
  return {};
}

std::string value_in_source(std::string_view source, std::string_view name) {
  for (const std::string_view line : split(source, "\r\n")) {
    if (starts_with(line, "__all__")) continue;
    for (std::size_t at = line.find(name); at != std::string_view::npos;
         at = line.find(name, at + 1)) {
      const bool starts_a_name = at == 0 || line[at - 1] == '\'' || line[at - 1] == '"' ||
                                 line.substr(0, at) == "#define ";
      const std::string_view value = assigned(line.substr(at + name.size()));
      if (starts_a_name && !value.empty()) return std::string{value};
    }
  }
  return {};
}

std::string distribution::least_required(std::string_view prefix) const {
  std::string_view line = text_after(metadata, "\nRequires-Dist: " + std::string{prefix});
  line = line.substr(0, line.find_first_of(";\n"));
  for (const char* relation : {"==", ">=", "~="}) {
    const reins::detail::version found{text_after(line, relation)};
    if (found) return found.first(3).text();
  }
  return {};
}

distribution find_distribution(const std::string& site,
                               std::initializer_list<std::string_view> names) {
  const std::vector<std::string> entries = reins::detail::list_folder(site);
  for (const std::string_view name : names) {
    for (const std::string& entry : entries) {
      if (normal_name(entry.substr(0, entry.find('-'))) != name) continue;
      const std::string folder = std::string{site}.append("/").append(entry);
      const std::string metadata = text_of(first_present(folder, {"METADATA", "PKG-INFO"}));
      const std::string_view rest = text_after(metadata, "\nVersion:");
      const std::string_view version = trim(rest.substr(0, rest.find('\n')));
      if (!version.empty()) return {std::string{name}, std::string{version}, metadata};
    }
  }
  return {};
}

}  // namespace cli
