// From a file's bytes to UTF-8, and from UTF-8 to words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace text_cnn {

/// UTF-8 with LF line ends and no byte-order mark. `encoding` is a name that iconv knows. If it is
/// empty, UTF-16 and UTF-32 are recognised, and a line that is not UTF-8 is read as Windows-1252,
/// which extends Latin-1. Throws if the bytes are not text.
[[nodiscard]] std::string decode(std::string_view bytes, const std::string& encoding);

/// The lines of decoded text, without their ends.
[[nodiscard]] std::vector<std::string_view> split_lines(std::string_view text);

/// Without spaces at either end, no-break ones included.
[[nodiscard]] std::string_view trim(std::string_view text);

/// One spelling for texts that differ only in case, or in how Unicode composes them.
[[nodiscard]] std::string fold(std::string_view text);

/// Folded words. A punctuation mark or an ideograph is a word, and an apostrophe starts one.
[[nodiscard]] std::vector<std::string> split_words(std::string_view text);

}  // namespace text_cnn
