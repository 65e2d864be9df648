// Reads the text files of an installed Python package.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace cli {

/// Its first megabyte. Empty if it cannot be read.
[[nodiscard]] std::string text_of(const std::string& path);

/// The first of `names` that is in `folder`, as a path. Empty if none is.
[[nodiscard]] std::string first_present(const std::string& folder,
                                        std::initializer_list<const char*> names);

/// The plain value that generated source gives `name`, without its quotes: in `name = 'a'`,
/// `name: str = None`, `'name': 'a'`, `('name', True)` or `#define name "a"`. Empty if it has none.
[[nodiscard]] std::string value_in_source(std::string_view source, std::string_view name);

struct distribution {
  std::string name{};  ///< In lower case, with underscores.
  std::string version{};
  std::string metadata{};

  /// The version that it pins, or the least that it takes, of the first requirement whose name
  /// starts with `prefix`. Empty if there is none.
  [[nodiscard]] std::string least_required(std::string_view prefix) const;
};

/// The first of `names` that is installed in `site`.
[[nodiscard]] std::optional<distribution> find_distribution(
    const std::string& site, std::initializer_list<std::string_view> names);

}  // namespace cli
