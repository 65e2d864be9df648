// Helpers for --json output.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace cli {

[[nodiscard]] inline nlohmann::ordered_json or_null(const std::string& text) {
  return text.empty() ? nlohmann::ordered_json{} : nlohmann::ordered_json(text);
}

template <class Value>
[[nodiscard]] nlohmann::ordered_json or_null(const std::optional<Value>& value) {
  return value ? nlohmann::ordered_json(*value) : nlohmann::ordered_json{};
}

/// Returns ASCII that ends in a newline. Invalid UTF-8, as in some paths, becomes U+FFFD.
[[nodiscard]] inline std::string json_text(const nlohmann::ordered_json& value) {
  return value.dump(2, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace cli
