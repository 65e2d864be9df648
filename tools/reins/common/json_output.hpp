// Helpers for --json output.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace cli {

using json = nlohmann::ordered_json;

[[nodiscard]] inline json or_null(const std::string& text) {
  return text.empty() ? json{} : json(text);
}

template <class Value>
[[nodiscard]] json or_null(const std::optional<Value>& value) {
  return value ? json(*value) : json{};
}

/// Returns ASCII that ends in a newline. Invalid UTF-8, as in some paths, becomes U+FFFD.
[[nodiscard]] inline std::string json_text(const json& value) {
  return value.dump(2, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace cli
