// Text for programs.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace cli {

/// Plain ASCII that ends in a newline. Bytes that are not UTF-8, as a path may hold, become U+FFFD.
[[nodiscard]] inline std::string json_text(const nlohmann::ordered_json& value) {
  return value.dump(2, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace cli
