// Reads a text file into UTF-8.
#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace text_cnn {

/// The bytes are not text in the given encoding. The message names the line and --encoding.
class encoding_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The file as UTF-8 with LF line ends and no byte-order mark. `encoding` is a name that iconv
/// knows. Reading stops with an exception at the first invalid byte, or after `max_bytes`.
[[nodiscard]] std::string read_text(const std::filesystem::path& file, const std::string& encoding,
                                    std::uint64_t max_bytes);

}  // namespace text_cnn
