#include "gpu/stand_in/mapping.hpp"

using namespace harness;

namespace {

/// Captures what `submit` puts on `stream`. Only the executable graph is left.
CUgraphExec graph_of(CUstream stream, const std::function<void()>& submit) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  REINS_OK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  submit();
  REINS_OK(cuStreamEndCapture, stream, &graph);
  REINS_OK(cuGraphInstantiate, &executable, graph, 0);
  REINS_OK(cuGraphDestroy, graph);
  return executable;
}

/// Whether `call` is refused during a capture, and ruins it.
bool ruins_capture(const std::function<CUresult()>& call) {
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUgraph graph = nullptr;
  REINS_OK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  const CUresult result = call();
  const bool ruined =
      REINS_CALL(cuStreamEndCapture, stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  CHECK(result == (ruined ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS));
  return ruined;
}

}  // namespace

TEST_CASE("a graph on the stand-in runs its work at each launch, and only then") {
  on_machine("", [] {
    start_context();
    CUstream stream = new_stream();
    CUfunction increment = increment_kernel();
    const CUdeviceptr start = mapped_range(1);
    REINS_OK(cuMemsetD32, start, 0, 3);
    CUgraphExec graph = graph_of(stream, [&] {
      REINS_OK(cuMemsetD32Async, start + 8, 7, 1, stream);
      REQUIRE(launch(increment, start, stream) == 0);
      REINS_OK(cuMemcpyDtoDAsync, start + 4, start, 4, stream);
    });
    CHECK(word_at(start + 8) == 0);
    for (int i = 0; i < 3; ++i) REINS_OK(cuGraphLaunch, graph, new_stream());
    REINS_OK(cuGraphExecDestroy, graph);
    CHECK(word_at(start + 4) == 3);
    CHECK(word_at(start + 8) == 7);
    CHECK(REINS_CALL(cuGraphLaunch, graph, stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(REINS_CALL(stand_in_live, "graphs") == 0);
  });
}

TEST_CASE("a launch on the stand-in waits for the last one, and for external events") {
  on_machine("", [] {
    start_context();
    CUstream first = new_stream();
    CUstream second = new_stream();
    CUevent event = new_event();
    CUgraphExec graph =
        graph_of(first, [&] { REINS_OK(cuStreamWaitEvent, first, event, CU_EVENT_WAIT_EXTERNAL); });
    CUstream busy = new_stream();
    REQUIRE(launch(delay_kernel(), an_hour, busy) == 0);
    REINS_OK(cuEventRecord, event, busy);
    REINS_OK(cuGraphLaunch, graph, first);
    CHECK(held_back(first));
    REINS_OK(cuEventRecord, event, second);
    REINS_OK(cuGraphLaunch, graph, second);
    CHECK(held_back(second));
  });
}

TEST_CASE("a graph on the stand-in uses what is at its addresses when it is launched") {
  on_machine("", [] {
    start_context();
    CUstream stream = new_stream();
    const CUdeviceptr start = mapped_range(1);
    CUgraphExec graph = graph_of(stream, [&] { REINS_OK(cuMemsetD32Async, start, 7, 1, stream); });
    REINS_OK(cuMemUnmap, start, granule);
    attach(start, create());
    REINS_OK(cuGraphLaunch, graph, stream);
    CHECK(word_at(start) == 7);
    REINS_OK(cuMemUnmap, start, granule);
    REINS_OK(cuGraphLaunch, graph, stream);
    CHECK(REINS_CALL(cuStreamSynchronize, stream) == CUDA_ERROR_ILLEGAL_ADDRESS);
  });
}

TEST_CASE("a capture on the stand-in allows mapping, and allocating only on a relaxed thread") {
  on_machine("", [] {
    CUcontext context = start_context();
    CUdeviceptr block = 0;
    void* pinned = nullptr;
    for (const auto mode : {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_RELAXED}) {
      CUstreamCaptureMode exchanged = mode;
      REINS_OK(cuThreadExchangeStreamCaptureMode, &exchanged);
      CHECK(exchanged == CU_STREAM_CAPTURE_MODE_GLOBAL);
      const bool strict = mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
      CHECK(ruins_capture([&] { return REINS_CALL(cuMemAlloc, &block, 1); }) == strict);
      CHECK(ruins_capture([&] { return REINS_CALL(cuMemHostAlloc, &pinned, 1, 0); }) == strict);
      CHECK(ruins_capture([] { return REINS_CALL_BARE(cuCtxSynchronize); }));
      CHECK(ruins_capture([&] { return REINS_CALL(cuCtxRecordEvent, context, new_event()); }));
      CHECK_FALSE(ruins_capture([] { return REINS_CALL(cuMemUnmap, mapped_range(1), granule); }));
    }
  });
}
