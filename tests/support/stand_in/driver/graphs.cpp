// Graphs that were captured from one stream, and their launches.
#include "stand_in/driver/driver.hpp"

namespace stand_in {
namespace {

void instantiate(driver& d, CUgraphExec* handle, CUgraph from) {
  const graph& captured = lookup(d.graphs, from, CUDA_ERROR_INVALID_VALUE);
  require_healthy(*captured.owner);
  out(handle) = d.new_handle<CUgraphExec>();
  d.executables[*handle] = {captured, {}};
}

/// What an external wait is for: the event's latest record at the time of the launch.
std::vector<mark> awaited_by(driver& d, const graph_node& node) {
  if (node.external_wait == nullptr) return {};
  return lookup(d.events, node.external_wait, CUDA_ERROR_INVALID_VALUE).marks();
}

void launch(driver& d, executable_graph& launched, const std::shared_ptr<stream>& queue) {
  require_value(queue->owner == launched.steps.owner);
  if (queue->capturing) {
    queue->capturing->invalidated = true;
    throw refusal{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED};
  }
  // All that can be refused comes first, so that no launch is partial.
  const std::vector<graph_node>& nodes = launched.steps.nodes;
  std::vector<std::vector<mark>> waits;
  waits.reserve(nodes.size());
  for (const graph_node& node : nodes) waits.push_back(awaited_by(d, node));
  d.submit(queue, no_work, launched.previous_launch);
  for (std::size_t i = 0; i < nodes.size(); ++i) d.submit(queue, nodes[i].start, waits[i]);
  launched.previous_launch = {end_of(queue)};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUresult cuGraphInstantiate(CUgraphExec* handle, CUgraph from, CUgraphNode* /*culprit*/,
                            char* /*log*/, std::size_t /*log_size*/) {
  return entry(__func__, [&](driver& d) { instantiate(d, handle, from); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph from, unsigned long long flags) {
  return entry(__func__, [&](driver& d) {
    constexpr unsigned long long exclusive =
        CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
    constexpr unsigned long long known = exclusive | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    require_value((flags & ~known) == 0 && (flags & exclusive) != exclusive);
    instantiate(d, handle, from);
  });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream on) {
  return entry(__func__, [&](driver& d) {
    const auto queue = d.find_stream(on);
    launch(d, lookup(d.executables, handle, CUDA_ERROR_INVALID_VALUE), queue);
  });
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
  return entry(__func__, [&](driver& d) { require_value(d.executables.erase(handle) == 1); });
}

CUresult cuGraphDestroy(CUgraph handle) {
  return entry(__func__, [&](driver& d) { require_value(d.graphs.erase(handle) == 1); });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
