#pragma once

#include <cstdint>

#include "common/options.hpp"

namespace wgan_gp {

struct options : examples::common_options {
  std::int64_t width = 128;
  std::int64_t critic_steps = 5;
  int pause_ms = 0;
  bool idle = false;
};

/// Exits after --help or a mistake.
[[nodiscard]] options parse_options(int argc, char** argv);

}  // namespace wgan_gp
