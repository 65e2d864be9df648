// A plug-in with a copy of reins of its own, which puts CPU tensors on an arena.
#include <optional>

#include <reins/adapters/libtorch/cpu_memory.hpp>
#include <reins/core/modes.hpp>
#include <reins/limits.hpp>

namespace {

std::optional<reins::limits> limits;

}  // namespace

/// 0 ends its limits.
extern "C" [[gnu::visibility("default")]] void limit_tensors(std::size_t bytes) {
  limits.reset();
  if (bytes == 0) return;
  limits.emplace(reins::guest{}, reins::libtorch::cpu_memory{reins::memory_limit::bytes(bytes)});
}
