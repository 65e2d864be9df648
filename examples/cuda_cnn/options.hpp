// cuda_cnn's flags.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <reins/cpu.hpp>
#include <reins/gpu.hpp>
#include <reins/memory.hpp>
#include <variant>

namespace cuda_cnn {

struct options {
  std::optional<reins::visible_gpus> gpus;
  reins::cpu_threads threads{};
  std::variant<reins::adaptive_wait, reins::spin_wait, reins::sleep_wait> wait;
  std::optional<reins::memory_limit> memory;
  bool grow = false;

  std::filesystem::path data;
  int epochs = 10;
  int batch = 256;
  int width = 32;
  double learning_rate = 0.004;
  int shift = 1;
  bool mirror = true;
  std::uint32_t seed = 1;
  bool graphs = true;
  bool json = false;
};

/// Exits after --help, and with status 2 after a bad flag.
[[nodiscard]] options parse_options(int argc, char** argv);

}  // namespace cuda_cnn
