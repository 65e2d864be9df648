// Environment variables: reading them, copies of them, and writes that are undone.
#pragma once

#include "platform.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "../core/context.hpp"
#include "../core/text.hpp"
#include "file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// No value means unset.
struct variable {
  std::string name;
  std::optional<std::string> value;
};

inline std::optional<std::string> get_variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

inline void write_variable(const std::string& name, const std::optional<std::string>& value) {
  const int status = value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
  if (status != 0) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(), "reins: cannot set " + quote(name));
  }
}

/// A copy of an environment, so that decisions about one are pure.
class environment {
 public:
  environment() = default;
  /// Each entry is "NAME=value".
  explicit environment(std::vector<std::string> entries) : entries_(std::move(entries)) {}

  static environment current() {
    environment copy;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      copy.entries_.emplace_back(*entry);
    }
    return copy;
  }

  /// As the process started with it, which is what libraries linked into it read at load.
  static environment initial() {
    const file_contents file = read_file("/proc/self/environ");
    if (file.error != 0) return current();
    environment copy;
    for (const std::string_view entry : split(file.text, {"\0", 1})) {
      copy.entries_.emplace_back(entry);
    }
    return copy;
  }

  /// Empty where the variable is unset or blank.
  [[nodiscard]] std::string_view operator[](std::string_view name) const {
    for (const std::string_view entry : entries_) {
      if (defines(entry, name)) return trim(entry.substr(name.size() + 1));
    }
    return {};
  }

  void set(const variable& change) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      entry = defines(*entry, change.name) ? entries_.erase(entry) : entry + 1;
    }
    if (change.value) entries_.push_back(change.name + '=' + *change.value);
  }

  [[nodiscard]] const std::vector<std::string>& entries() const { return entries_; }

 private:
  static bool defines(std::string_view entry, std::string_view name) {
    return entry.size() > name.size() && entry[name.size()] == '=' && starts_with(entry, name);
  }

  std::vector<std::string> entries_;
};

}  // namespace detail

/// For policies: sets a variable, or with no value unsets it, until `limits` ends. Under `guest`
/// it does nothing and returns false. Like setenv, it races with getenv on other threads.
inline bool set_variable(context& context, const std::string& name,
                         const std::optional<std::string>& value) {
  if (context.plan().guest) return false;
  const std::optional<std::string> before = detail::get_variable(name);
  if (before == value) return true;
  context.on_undo([name, value, before] {
    if (detail::get_variable(name) == value) detail::write_variable(name, before);
  });
  detail::write_variable(name, value);
  return true;
}

REINS_NAMESPACE_END
