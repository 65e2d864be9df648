// The error for a user's mistake, and helpers for its message.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cli {

/// A file or a flag that cannot be used. The exit status is 2.
class bad_input : public std::runtime_error {
 public:
  explicit bad_input(const std::string& cause) : std::runtime_error(cause) {}
  bad_input(const std::string& file, const std::string& cause)
      : std::runtime_error((file == "-" ? "standard input" : file) + ": " + cause) {}
};

/// An error message from the library, without the prefix "reins: ".
[[nodiscard]] inline std::string_view without_name(std::string_view message) {
  constexpr std::string_view name = "reins: ";
  return message.substr(message.rfind(name, 0) == 0 ? name.size() : 0);
}

/// The start of `text`, in quotes, for a message.
[[nodiscard]] inline std::string excerpt(const std::string& text) {
  constexpr std::size_t longest = 60;
  return '"' + text.substr(0, longest) + (text.size() > longest ? "...\"" : "\"");
}

}  // namespace cli
