// The types of the cells that several tables have.
#pragma once

#include <cstddef>
#include <stdexcept>

#include "../core/version.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A version in a table, written as a string: "12.4", or "" for unknown. In a constexpr table,
/// anything but numbers with points between them is a compile error.
class version_cell : public version {
 public:
  constexpr version_cell() = default;

  constexpr version_cell(const char* text) : version(text) {
    std::size_t fields = *text == '\0' ? 0 : 1;
    for (const char* next = text; *next != '\0'; ++next) {
      if (*next == '.') {
        ++fields;
      } else if (*next < '0' || *next > '9') {
        throw std::logic_error("a version in a table may have only digits and points");
      }
    }
    if (fields != size()) throw std::logic_error("a version in a table needs 1 to 4 numbers");
  }
};

/// Where a row's facts come from. Findings and advice mention any source but the maker.
enum class trust {
  maker,    ///< The maker's own documents or build scripts.
  derived,  ///< The same, but the architectures are those of a neighbouring release.
  weak,     ///< Reports by third parties.
};

}  // namespace detail
REINS_NAMESPACE_END
