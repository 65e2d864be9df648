// The blocks that a CUDA graph uses each time it runs.
#pragma once

#include <functional>
#include <utility>

#include "../core/config.hpp"

REINS_NAMESPACE_BEGIN

/// Returned by arena::capture. While it exists, the graph's blocks are not reused, moved or
/// trimmed. Destroy it after the graph's last launch is queued, and before the arena. Move-only.
class graph_memory {
 public:
  graph_memory() = default;
  graph_memory(graph_memory&& other) noexcept { release_.swap(other.release_); }

  graph_memory& operator=(graph_memory other) noexcept {
    release_.swap(other.release_);
    return *this;
  }

  ~graph_memory() {
    if (release_) release_();
  }

 private:
  template <class, class, class>
  friend class arena;

  explicit graph_memory(std::function<void()> release) : release_(std::move(release)) {}

  std::function<void()> release_;
};

REINS_NAMESPACE_END
