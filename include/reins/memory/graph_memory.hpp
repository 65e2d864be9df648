// The blocks that a CUDA graph uses each time it runs.
#pragma once

#include <cstdint>
#include <utility>

#include "../core/config.hpp"

REINS_NAMESPACE_BEGIN

/// Comes from arena::capture. While it lives, the graph's blocks are not reused, moved or trimmed.
/// End it once the graph's last launch is queued, and before the arena.
class graph_memory {
 public:
  graph_memory() = default;

  graph_memory(graph_memory&& other) noexcept
      : arena_(std::exchange(other.arena_, nullptr)), graph_(other.graph_), end_(other.end_) {}

  graph_memory& operator=(graph_memory other) noexcept {
    std::swap(arena_, other.arena_);
    std::swap(graph_, other.graph_);
    std::swap(end_, other.end_);
    return *this;
  }

  ~graph_memory() {
    if (arena_ != nullptr) end_(arena_, graph_);
  }

 private:
  template <class, class, class>
  friend class arena;

  using ender = void (*)(void* arena, std::uint32_t graph) noexcept;

  graph_memory(void* owner, std::uint32_t graph, ender end)
      : arena_(owner), graph_(graph), end_(end) {}

  void* arena_ = nullptr;
  std::uint32_t graph_ = 0;
  ender end_ = nullptr;
};

REINS_NAMESPACE_END
