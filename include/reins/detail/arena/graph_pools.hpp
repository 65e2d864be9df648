// Reserves blocks for CUDA graphs, which use the same addresses each time they run.
#pragma once

#include <algorithm>
#include <vector>

#include "free_list_table.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A graph's pool is the free lists that are tagged with its id. During a capture each stream gets
/// a new list of that pool, which takes its blocks from lender().
class graph_pools {
 public:
  explicit graph_pools(free_list_table& lists) : lists_(lists) {}

  /// The graph that is being captured, or 0.
  [[nodiscard]] graph_id capturing() const { return capturing_; }
  /// During a capture, the list with every free block that no graph has reserved. Else null.
  [[nodiscard]] stream_free_list* lender() const { return lender_; }

  /// `lender` is synchronized. `reserved` is an unused list, for the blocks given to reserve().
  graph_id begin_capture(stream_free_list& lender, stream_free_list& reserved) {
    alive_.push_back(newest_ + 1);
    capturing_ = ++newest_;
    lender_ = &lender;
    reserved_ = &reserved;
    reserved.first_graph = reserved.last_graph = capturing_;
    return capturing_;
  }

  void end_capture() noexcept {
    for (const auto& list : lists_) {
      if (list->first_graph == capturing_) list->key = unknown_key;
    }
    capturing_ = 0;
    lender_ = reserved_ = nullptr;
  }

  /// During a capture: keeps a block from being reused until that graph is released, and also any
  /// earlier graph that has reserved the block.
  void reserve(block_id id) {
    stream_free_list& list = lists_.list_of(id);
    if (list.first_graph == 0 || list.first_graph == capturing_) {
      lists_.reassign(id, *reserved_);
    } else {
      list.last_graph = capturing_;
    }
  }

  /// Makes the blocks that only `graph` has reserved reusable, after a wait for all GPU work.
  void release(graph_id graph) noexcept {
    alive_.erase(std::remove(alive_.begin(), alive_.end(), graph), alive_.end());
    for (const auto& list : lists_) {
      if (list->first_graph == 0 || is_in_use(*list)) continue;
      // A capture cannot wait for the GPU, so if one is under way, its graph inherits the blocks.
      list->first_graph = list->last_graph = capturing_;
      ++list->frees;
    }
  }

 private:
  [[nodiscard]] bool is_in_use(const stream_free_list& list) const {
    return std::any_of(alive_.begin(), alive_.end(), [&](graph_id graph) {
      return graph >= list.first_graph && graph <= list.last_graph;
    });
  }

  free_list_table& lists_;
  graph_id capturing_ = 0;
  graph_id newest_ = 0;
  std::vector<graph_id> alive_;  ///< The graphs that may still run.
  stream_free_list* lender_ = nullptr;
  stream_free_list* reserved_ = nullptr;
};

}  // namespace detail
REINS_NAMESPACE_END
