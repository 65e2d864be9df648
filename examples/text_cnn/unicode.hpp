// Splits UTF-8 text into lines and words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace text_cnn {

/// The lines of decoded text, without their ends.
[[nodiscard]] std::vector<std::string_view> split_lines(std::string_view text);

/// Without spaces at either end, no-break ones included.
[[nodiscard]] std::string_view trim(std::string_view text);

/// Case-folds and normalises (NFKC). Throws std::runtime_error if `text` is not UTF-8.
[[nodiscard]] std::string fold(std::string_view text);

/// Folds the text and splits it into words. Each punctuation mark and each ideograph is a word of
/// its own, and an apostrophe starts a new word.
[[nodiscard]] std::vector<std::string> split_words(std::string_view text);

}  // namespace text_cnn
