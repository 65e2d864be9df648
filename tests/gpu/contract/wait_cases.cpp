// Waits for streams and events. Their cost is the benchmark's to measure.
#include <reins/reins.hpp>

#include <future>

#include "observe.hpp"

namespace contract {
namespace {

using namespace std::chrono_literals;

/// A context with a stream, an event and a kernel, which all last as long as the process.
struct workplace {
  explicit workplace(unsigned event_flags = CU_EVENT_DEFAULT) {
    must(cu().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    must(cu().cuEventCreate(&event, event_flags));
  }

  support::work_kernel kernel = (use_gpu(0), support::work_kernel{});
  CUstream stream = nullptr;
  CUevent event = nullptr;
};

template <class Action>
void under_each_policy(const Action& action) {
  action(reins::adaptive_wait{});
  action(reins::sleep_wait{});
  action(reins::spin_wait{});
  action(reins::current_wait{});
}

/// The lengths end in a wait's spin, in its first sleeps, and after it has blocked.
template <class Wait>
void expect_to_outlast_work(const workplace& place, CUstream stream, const Wait& wait) {
  for (const std::chrono::microseconds length : {20us, 800us, 30'000us}) {
    const auto start = std::chrono::steady_clock::now();
    place.kernel.enqueue(stream, length);
    must(cu().cuEventRecord(place.event, stream));
    wait();
    REINS_EXPECT_EQUAL(cu().cuEventQuery(place.event), CUDA_SUCCESS);
    REINS_EXPECT(std::chrono::steady_clock::now() - start > length / 2);
  }
}

/// As expect_to_outlast_work, for a wait on the stream itself.
template <class Wait>
void expect_to_drain(const workplace& place, CUstream stream, const Wait& wait) {
  expect_to_outlast_work(place, stream, [&] {
    wait();
    REINS_EXPECT_EQUAL(cu().cuStreamQuery(stream), CUDA_SUCCESS);
  });
}

}  // namespace

REINS_CASE("wait_for_stream returns once the work is done, under each policy") {
  const workplace place;
  CUcontext before = current_context();
  under_each_policy([&](auto wait) {
    expect_to_drain(place, place.stream, [&] { reins::wait_for_stream(place.stream, wait); });
    expect_to_drain(place, place.stream,
                    [&] { REINS_EXPECT(reins::wait_for_stream(place.stream, 30s, wait)); });
  });
  REINS_EXPECT(current_context() == before);
}

REINS_CASE("wait_for_stream takes null for the default stream") {
  const workplace place;
  under_each_policy([&](auto wait) {
    expect_to_drain(place, nullptr, [&] { reins::wait_for_stream(nullptr, wait); });
  });
}

REINS_CASE("wait_for_event returns once the work is done, for any event and policy") {
  for (const unsigned flags : {CU_EVENT_DEFAULT, CU_EVENT_BLOCKING_SYNC, CU_EVENT_DISABLE_TIMING}) {
    const workplace place(flags);
    under_each_policy([&](auto wait) {
      expect_to_outlast_work(place, place.stream,
                             [&] { reins::wait_for_event(place.event, wait); });
    });
  }
}

REINS_CASE("a thread with no context can wait for a stream and an event") {
  const workplace place;
  const auto on_a_new_thread = [](auto wait) {
    std::async(std::launch::async, [&] {
      wait();
      REINS_EXPECT(current_context() == nullptr);
    }).get();
  };
  expect_to_drain(place, place.stream,
                  [&] { on_a_new_thread([&] { reins::wait_for_stream(place.stream); }); });
  expect_to_outlast_work(place, place.stream,
                         [&] { on_a_new_thread([&] { reins::wait_for_event(place.event); }); });
}

REINS_CASE("a deadline of zero is met by an idle stream and an unrecorded event") {
  const workplace place;
  must(cu().cuStreamSynchronize(place.stream));
  under_each_policy([&](auto wait) {
    REINS_EXPECT(reins::wait_for_stream(place.stream, 0s, wait));
    REINS_EXPECT(reins::wait_for_event(place.event, 0s, wait));
  });
}

REINS_CASE("a deadline ends the wait and leaves the work running") {
  const workplace place;
  // Long enough to outlast the waits below on a busy machine.
  place.kernel.enqueue(place.stream, 1500ms);
  must(cu().cuEventRecord(place.event, place.stream));
  under_each_policy([&](auto wait) {
    const auto start = std::chrono::steady_clock::now();
    REINS_EXPECT(!reins::wait_for_stream(place.stream, 3ms, wait));
    REINS_EXPECT(!reins::wait_for_event(place.event, 3ms, wait));
    REINS_EXPECT(std::chrono::steady_clock::now() - start >= 6ms);
  });
  REINS_EXPECT_EQUAL(cu().cuStreamQuery(place.stream), CUDA_ERROR_NOT_READY);
  REINS_EXPECT(reins::wait_for_event(place.event, 30s));
  REINS_EXPECT_EQUAL(cu().cuEventQuery(place.event), CUDA_SUCCESS);
}

REINS_CASE("a wait for a stream that is being captured is refused, and the capture is intact") {
  const workplace place;
  must(cu().cuStreamBeginCapture(place.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  place.kernel.enqueue(place.stream, 1ms);
  under_each_policy([&](auto wait) {
    REINS_EXPECT(
        throws<reins::invalid_request>([&] { reins::wait_for_stream(place.stream, wait); }));
  });
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  must(cu().cuStreamIsCapturing(place.stream, &status));
  REINS_EXPECT_EQUAL(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
  CUgraph graph = nullptr;
  must(cu().cuStreamEndCapture(place.stream, &graph));
  must(cu().cuGraphDestroy(graph));
}

}  // namespace contract
