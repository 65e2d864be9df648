// Parses /etc/ld.so.cache, which ldconfig writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bytes.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The paths that `cache` lists for the library `name`, in its order and for every architecture.
/// Entries for particular CPUs (hwcaps) are left out.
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

}  // namespace detail
REINS_NAMESPACE_END
