// Chooses and runs convolutions with a workspace that fits in an arena's remaining room.
#pragma once

#include <cudnn.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <vector>

#include "../../core/error.hpp"
#include "../../memory/buffer.hpp"
#include "../../memory/stats.hpp"
#include "detail/calls.hpp"
#include "passes.hpp"

REINS_NAMESPACE_BEGIN
namespace cudnn {

/// The workspace without which the pass cannot run at all. It is often 0. Throws cudnn::error if no
/// algorithm supports the convolution.
[[nodiscard]] inline std::size_t least_workspace(cudnnHandle_t handle, pass which,
                                                 const convolution& shape) {
  return detail::supported_algorithms(handle, which, shape).front().workspace;
}

/// Restricts the algorithms that a convolver may choose.
struct tuning {
  /// A ceiling on the workspace, to leave room in the arena for later allocations.
  std::size_t most_workspace = (std::numeric_limits<std::size_t>::max)();
  /// Choose only algorithms that give the same bits each time. Which one is chosen can still vary.
  bool deterministic = false;
};

/// Holds one workspace for all the convolutions of a handle, which run one after another. Set the
/// handle's stream first, and do not change it. The handle and the arena must outlive the
/// convolver. Not thread-safe.
class convolver {
 public:
  template <class Arena>
  convolver(cudnnHandle_t handle, Arena& arena, tuning options = {})
      : handle_(handle), options_(options) {
    CUstream_st* stream = nullptr;
    check(cudnnGetStream(handle, &stream), "cudnnGetStream");
    allocate_ = [&arena, stream](std::size_t bytes) {
      return buffer<std::byte>(arena, bytes, stream);
    };
    stats_ = [&arena] { return arena.stats(); };
  }

  /// Keeps at least this much workspace from now on. Throws out_of_memory.
  void reserve(std::size_t bytes) {
    if (bytes <= kept_) return;
    with_workspace_restored([&] {
      resize(bytes);
      kept_ = bytes;
    });
  }

  /// Times the algorithms whose workspace fits, returns the fastest, and keeps the workspace that
  /// it needs. This blocks, overwrites the pass's output and can reallocate the workspace, so call
  /// it before capturing a graph.
  ///
  /// Throws out_of_memory if not even least_workspace() fits, and invalid_request if `tuning` rules
  /// out every algorithm that fits. Algorithms chosen earlier still run after either error.
  [[nodiscard]] algorithm choose(pass which, const convolution& shape, const operands& data) {
    const std::vector<algorithm> supported = detail::supported_algorithms(handle_, which, shape);
    algorithm best;
    with_workspace_restored([&] {
      grow_for(supported);
      best = fastest(supported.front(), data);
      if (supported.back().workspace > workspace()) {
        best.wanted_workspace = supported.back().workspace;
      }
      kept_ = (std::max)(kept_, best.workspace);
    });
    return best;
  }

  /// Queues output = alpha * result + beta * output. It allocates nothing, so it can be captured in
  /// a graph. Throws invalid_request if the algorithm needs more than workspace().
  void run(const algorithm& algo, const operands& data, double alpha = 1, double beta = 0) {
    if (algo.workspace > workspace()) {
      throw invalid_request("the algorithm needs " + size_text(algo.workspace) +
                            " of workspace, and this convolver holds " + size_text(workspace()) +
                            ": run it on the one that chose it, or reserve() that much");
    }
    const auto run_with = [&](auto scale, auto keep) {
      detail::run_algorithm(handle_, algo, data, &scale, &keep, workspace_.data(), workspace());
    };
    if (detail::holds_doubles(algo.convolution.x)) {
      run_with(alpha, beta);
    } else {
      run_with(static_cast<float>(alpha), static_cast<float>(beta));
    }
  }

  /// The bytes of workspace that it holds in the arena.
  [[nodiscard]] std::size_t workspace() const { return workspace_.size(); }

 private:
  /// Frees the old workspace first, so that the new one can use its memory.
  void resize(std::size_t bytes) {
    if (bytes == workspace()) return;
    workspace_ = {};
    if (bytes > 0) workspace_ = allocate_(bytes);
  }

  /// Runs `work`, and then resizes the workspace to kept_, even after an exception.
  template <class Work>
  void with_workspace_restored(Work work) {
    try {
      work();
    } catch (...) {
      resize(kept_);
      throw;
    }
    resize(kept_);
  }

  /// Grows the workspace to the largest algorithm that fits. The arena's statistics do not show
  /// fragmentation or a full device, so each size is tried, from the largest down.
  void grow_for(const std::vector<algorithm>& supported) {
    const std::size_t least = supported.front().workspace;
    if (least > options_.most_workspace) {
      throw invalid_request("the convolution needs at least " + size_text(least) +
                            " of workspace, and most_workspace is " +
                            size_text(options_.most_workspace));
    }
    const std::size_t floor = (std::max)(least, kept_);
    const arena_stats now = stats_();
    const std::size_t room = now.limit - now.live + workspace();
    for (auto algo = supported.rbegin(); algo != supported.rend() && algo->workspace > floor;
         ++algo) {
      if (algo->workspace > room || algo->workspace > options_.most_workspace) continue;
      try {
        return resize(algo->workspace);
      } catch (const out_of_memory&) {
        continue;
      }
    }
    resize(floor);
  }

  [[nodiscard]] algorithm fastest(const algorithm& smallest, const operands& data) {
    for (algorithm algo : detail::time_algorithms(handle_, smallest.pass, smallest.convolution,
                                                  data, workspace_.data(), workspace())) {
      // cuDNN checks a run against its queried size, which may differ from the size it timed with.
      const std::size_t timed_with = algo.workspace;
      if (detail::query_workspace(handle_, algo) != CUDNN_STATUS_SUCCESS) continue;
      algo.workspace = (std::max)(algo.workspace, timed_with);
      if (algo.workspace <= workspace() && (algo.deterministic || !options_.deterministic))
        return algo;
    }
    if (!options_.deterministic) return smallest;
    throw invalid_request("no deterministic algorithm runs the convolution with " +
                          size_text(workspace()) + " of workspace: raise the limit");
  }

  cudnnHandle_t handle_;
  tuning options_;
  std::function<buffer<std::byte>(std::size_t)> allocate_;
  std::function<arena_stats()> stats_;
  buffer<std::byte> workspace_;
  std::size_t kept_ = 0;  ///< The workspace that reserve() and the chosen algorithms need.
};

}  // namespace cudnn
REINS_NAMESPACE_END
