#pragma once

#include <cstdint>
#include <optional>

#include "common/images/image.hpp"
#include "common/options.hpp"

namespace wgan_gp {

struct image_size {
  int height;
  int width;
};

/// The size and channels default to those of the data.
struct image_options {
  std::optional<image_size> size;
  std::optional<int> channels;
  bool no_cache = false;
  std::optional<reins::memory_limit> cache;
  std::uint64_t max_pixels = examples::images::default_max_pixels;
};

struct options : examples::common_options {
  image_options images;
  std::int64_t width = 128;
  std::int64_t critic_steps = 5;
  int pause_ms = 0;
  bool idle = false;
};

/// Exits after --help or a mistake.
[[nodiscard]] options parse_options(int argc, char** argv);

}  // namespace wgan_gp
