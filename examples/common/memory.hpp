// Turns the memory flags into a policy. It depends on the device, so it goes in a second `limits`.
#pragma once

#include <c10/core/Device.h>

#include <optional>
#include <reins/adapters/libtorch.hpp>
#include <reins/limits.hpp>
#include <reins/memory.hpp>
#include <string>
#include <variant>

#include "common/options.hpp"

namespace examples {

[[nodiscard]] inline auto memory_policy(const common_options& options, c10::Device device)
    -> std::optional<std::variant<reins::libtorch::cpu_memory, reins::libtorch::gpu_memory>> {
  using reins::libtorch::cpu_memory;
  using reins::libtorch::gpu_memory;
  const memory_options& memory = options.memory;
  if (device.is_cuda()) {
    if (!memory.limit) return std::nullopt;
    const reins::cuda_index first{0};
    return memory.preallocate ? gpu_memory{*memory.limit, reins::preallocate{}, first}
                              : gpu_memory{*memory.limit, reins::on_demand{}, first};
  }
  if (options.cpu.stock || memory.no_arena) return std::nullopt;
  const reins::memory_limit limit = memory.limit.value_or(reins::memory_limit{});
  return memory.preallocate ? cpu_memory{limit, reins::preallocate{}} : cpu_memory{limit};
}

/// The text of both reports, merged.
[[nodiscard]] inline std::string both_reports(const reins::limits& one,
                                              const reins::limits& other) {
  reins::report both = one.report();
  for (const reins::report_line& line : other.report().lines()) both.add(line);
  return both.text();
}

}  // namespace examples
