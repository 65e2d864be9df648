#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "common/options.hpp"
#include "text_cnn/columns.hpp"

namespace text_cnn {

struct options : examples::common_options {
  file_format format;
  std::size_t max_words = 400;
  std::int64_t embedding = 128;
  std::int64_t maps = 100;
  double adversarial = 0.1;
  std::vector<std::string> classify;
};

/// Exits after --help or a mistake.
[[nodiscard]] options parse_options(int argc, char** argv);

}  // namespace text_cnn
