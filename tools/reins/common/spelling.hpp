// Mistyped commands, flags and values, and what was probably meant.
#pragma once

#include <algorithm>
#include <reins/detail/core/edit_distance.hpp>
#include <reins/detail/core/text.hpp>
#include <string>
#include <utility>
#include <vector>

#include "common/errors.hpp"

namespace cli {

/// The nearest of `valid`, ignoring case and leading dashes. Abbreviations and names that `typed`
/// contains come first, and then the edit distance decides. `valid` is not empty.
[[nodiscard]] inline std::string nearest(const std::string& typed,
                                         const std::vector<std::string>& valid) {
  namespace text = reins::detail;
  const std::string own = text::lower(text::trim(typed, "- "));
  const auto distance = [&own](const std::string& name) {
    const std::string word = text::lower(text::trim(name, "- "));
    const bool overlaps = text::starts_with(word, own) || text::contains(own, word);
    const auto edits = static_cast<double>(text::edit_distance(own, word));
    return std::pair{!overlaps, edits / static_cast<double>(std::max(own.size(), word.size()))};
  };
  return *std::min_element(valid.begin(), valid.end(), [&](const auto& one, const auto& other) {
    return distance(one) < distance(other);
  });
}

/// "'X' is not WHAT. The nearest is A, of A, B, C". `valid` is not empty.
[[nodiscard]] inline std::string not_one_of(const std::string& typed, const std::string& what,
                                            const std::vector<std::string>& valid) {
  return excerpt(typed) + " is not " + what + ". The nearest is " + nearest(typed, valid) +
         ", of " + reins::detail::join(valid, ", ");
}

}  // namespace cli
