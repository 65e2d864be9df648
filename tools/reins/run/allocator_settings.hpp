// PyTorch's list of allocator settings: "key:value,key:[value,value]".
#pragma once

#include <cstddef>
#include <reins/detail/core/text.hpp>
#include <string>
#include <string_view>

namespace cli {

struct divided_settings {
  std::string value{};   ///< The key's last value, or empty.
  std::string others{};  ///< The other settings, each followed by a comma.
};

[[nodiscard]] inline divided_settings take_setting(std::string_view list, std::string_view key) {
  using reins::detail::trim;
  divided_settings divided;
  // Splitting at a comma inside brackets is harmless, because the pieces are joined again.
  for (const std::string_view item : reins::detail::split(list, ",")) {
    const std::size_t colon = item.find(':');
    if (colon != std::string_view::npos && trim(item.substr(0, colon)) == key) {
      divided.value = trim(item.substr(colon + 1));
    } else if (!trim(item).empty()) {
      divided.others.append(item).append(",");
    }
  }
  return divided;
}

}  // namespace cli
