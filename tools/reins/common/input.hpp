// Reads a JSON file as people save it.
#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cli {

/// A file or a flag that cannot be used. The exit status is 2.
class bad_input : public std::runtime_error {
 public:
  explicit bad_input(const std::string& cause) : std::runtime_error(cause) {}
  bad_input(const std::string& file, const std::string& cause)
      : std::runtime_error(file_label(file) + ": " + cause) {}

  [[nodiscard]] static std::string file_label(const std::string& file) {
    return file == "-" ? "standard input" : file;
  }
};

/// A message of the library, without its "reins: ".
[[nodiscard]] inline std::string_view without_name(std::string_view message) {
  constexpr std::string_view name = "reins: ";
  return message.substr(message.rfind(name, 0) == 0 ? name.size() : 0);
}

/// The start of `text`, in quotes, for a message.
[[nodiscard]] std::string excerpt(const std::string& text);

/// `file` is a path, or "-" for standard input. It holds UTF-8, or UTF-16 or UTF-32 with a
/// byte-order mark, and may have comments, or a Markdown fence round it. Each number comes back as
/// a binary value that holds its characters, so that the version 460.80 keeps its zero. Throws
/// bad_input, also past 16 MiB or 64 levels of nesting.
[[nodiscard]] nlohmann::json read_json(const std::string& file);

}  // namespace cli
