#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <reins/cpu.hpp>
#include <reins/gpu.hpp>
#include <reins/share.hpp>
#include <string>

#include "text_cnn/columns.hpp"

namespace text_cnn_mpi {

struct options {
  reins::cpu_threads threads{};
  reins::per_rank rank_policy{};
  std::optional<reins::visible_gpus> gpus;
  bool report = false;

  std::filesystem::path data;
  std::string mirror;
  text_cnn::file_format format;

  std::uint32_t seed = 1;
  std::int64_t epochs = 3;
  std::size_t batch = 50;
  double learning_rate = 0.001;
  std::int64_t embedding = 128;
  std::int64_t maps = 100;
  std::optional<std::int64_t> stop_after;
  std::int64_t print_every = 50;
};

/// Exits with status 0 after --help, and with 2 after a mistake. Only a node's first rank prints.
[[nodiscard]] options parse_options(int argc, char** argv);

}  // namespace text_cnn_mpi
