// Labelled texts, from the Movie Review files or from a CSV or TSV file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "text_cnn/columns.hpp"

namespace text_cnn {

struct document {
  std::string label;
  std::vector<std::string> words;

  bool operator==(const document&) const = default;
};

struct collection {
  std::vector<document> documents;
  /// How the file was read and what was left out, for the user to check.
  std::vector<std::string> notes;
};

/// Reads the table that `data` names, or Movie Review from that folder. Without `data`, finds or
/// downloads Movie Review. Errors name the file.
[[nodiscard]] collection load_documents(const std::filesystem::path& data,
                                        const file_format& format, const std::string& mirror);

}  // namespace text_cnn
