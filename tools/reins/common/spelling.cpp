#include "common/spelling.hpp"

#include <algorithm>
#include <cstddef>
#include <reins/detail/core/edit_distance.hpp>
#include <reins/detail/core/text.hpp>
#include <utility>

#include "common/errors.hpp"

namespace cli {
namespace {

using reins::detail::starts_with;

std::string letters(std::string_view word) {
  return reins::detail::lower(reins::detail::trim(word, "- "));
}

/// A sort key. Abbreviations and names that `typed` contains come first, and then the edit distance
/// decides.
std::pair<bool, double> distance(const std::string& typed, const std::string& valid) {
  const bool holds = starts_with(valid, typed) || typed.find(valid) != std::string::npos;
  const std::size_t edits = reins::detail::edit_distance(typed, valid);
  return {!holds,
          static_cast<double>(edits) / static_cast<double>(std::max(typed.size(), valid.size()))};
}

}  // namespace

const std::string& nearest(std::string_view typed, const std::vector<std::string>& valid) {
  const std::string own = letters(typed);
  return *std::min_element(valid.begin(), valid.end(), [&](const auto& one, const auto& other) {
    return distance(own, letters(one)) < distance(own, letters(other));
  });
}

std::string not_one_of(const std::string& typed, const std::string& what,
                       const std::vector<std::string>& valid) {
  return excerpt(typed) + " is not " + what + ". The nearest is " + nearest(typed, valid) +
         ", of " + reins::detail::join(valid, ", ");
}

}  // namespace cli
