// Measures how alike two words are, to suggest one for a misspelling.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The Levenshtein distance: how many characters must be added, dropped or changed.
inline std::size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> costs(other.size() + 1);
  for (std::size_t j = 0; j < costs.size(); ++j) costs[j] = j;
  for (const char letter : one) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t j = 1; j < costs.size(); ++j) {
      const std::size_t changed = diagonal + (letter == other[j - 1] ? 0 : 1);
      diagonal = costs[j];
      costs[j] = (std::min)({changed, costs[j] + 1, costs[j - 1] + 1});
    }
  }
  return costs.back();
}

}  // namespace detail
REINS_NAMESPACE_END
