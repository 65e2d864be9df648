// Environment variables: reading, writing and copying them.
#pragma once

#include "platform.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "../core/text.hpp"
#include "file.hpp"
#include "posix/variables.hpp"
#include "windows/variables.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// No value means unset.
struct variable {
  std::string name;
  std::optional<std::string> value;
};

inline void check_written(const std::string& name, int error) {
  if (error == 0) return;
  throw std::system_error(error, std::generic_category(), "reins: cannot set " + quote(name));
}

inline void write_variable(const std::string& name, const std::optional<std::string>& value) {
  check_written(name, put_variable(name, value));
}

/// Changes a variable that is already set. Pointers that getenv gave to other threads stay valid.
inline void rewrite_variable(const std::string& name, const std::string& value) {
  check_written(name, replace_value(name, value));
}

/// A copy of an environment, so that functions which decide from it can be pure.
class environment {
 public:
  static environment current() {
    environment copy;
    copy.block_ += all_variables();
    return copy;
  }

  /// The environment at process start, which is what the program's linked libraries read. Only
  /// Linux keeps it; elsewhere this returns the current environment.
  static environment initial() {
    if (!on_linux) return current();
    const file_contents file = read_file("/proc/self/environ");
    if (file.error != 0) return current();
    environment copy;
    copy.block_.append(file.text).push_back('\0');
    return copy;
  }

  /// Empty where the variable is unset or blank.
  [[nodiscard]] std::string_view operator[](const std::string& name) const {
    const std::size_t at = find(name);
    return at == std::string::npos ? std::string_view() : trim(&block_[at + name.size() + 2]);
  }

  void set(const variable& change) {
    for (std::size_t at = find(change.name); at != std::string::npos; at = find(change.name)) {
      block_.erase(at, block_.find('\0', at + 1) - at);
    }
    if (change.value) block_.append(change.name + '=' + *change.value).push_back('\0');
  }

  /// Each is "NAME=value".
  [[nodiscard]] std::vector<std::string_view> entries() const { return split(block_, {"\0", 1}); }

 private:
  [[nodiscard]] std::size_t find(const std::string& name) const {
    return block_.find('\0' + name + '=');
  }

  std::string block_ = std::string(1, '\0');  ///< The entries, with a null before and after each.
};

}  // namespace detail
REINS_NAMESPACE_END
