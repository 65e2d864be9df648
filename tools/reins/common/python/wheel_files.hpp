// Reads the text files of an installed Python package.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace cli {

/// The file's first MiB, or empty if it cannot be read.
[[nodiscard]] std::string text_of(const std::string& path);

/// The path of the first of `names` that exists in `folder`, or empty.
[[nodiscard]] std::string first_present(const std::string& folder,
                                        std::initializer_list<const char*> names);

/// The value that generated source code assigns to `name`, without quotes, or empty. Understands
/// `name = 'a'`, `name: str = None`, `'name': 'a'`, `('name', True)` and `#define name "a"`.
[[nodiscard]] std::string value_in_source(std::string_view source, std::string_view name);

struct distribution {
  std::string name{};  ///< In lower case, with underscores.
  std::string version{};
  std::string metadata{};

  /// The pinned or minimum version of the first requirement whose name starts with `prefix`, or
  /// empty.
  [[nodiscard]] std::string least_required(std::string_view prefix) const;
};

/// The first of `names` that is installed in `site`. Every field is empty if none is.
[[nodiscard]] distribution find_distribution(const std::string& site,
                                             std::initializer_list<std::string_view> names);

}  // namespace cli
