#include <atomic>
#include <chrono>
#include <ctime>
#include <thread>

#include "gpu/stand_in/harness.hpp"

using harness::an_hour;
using harness::delay_kernel;
using harness::held_back;
using harness::launch;
using harness::new_event;
using harness::new_stream;
using harness::on_machine;

namespace {

/// The CPU time, in seconds, that `wait` takes over a kernel of 0.2 s.
double cost_of(const std::function<void()>& wait) {
  CUfunction delay = delay_kernel();
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t before = std::clock();
  REQUIRE(launch(delay, 200'000'000) == 0);
  wait();
  CHECK(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(200));
  return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
}

}  // namespace

TEST_CASE("the stand-in reads pinned memory late, and writes results late") {
  on_machine("", [] {
    harness::start_context();
    void* pinned = nullptr;
    CUdeviceptr block = 0;
    REINS_OK(cuMemAllocHost, &pinned, sizeof(int));
    REINS_OK(cuMemAlloc, &block, sizeof(int));
    int& value = *static_cast<int*>(pinned);
    value = 1;
    REINS_OK(cuMemcpyHtoDAsync, block, pinned, sizeof value, nullptr);
    value = 2;
    int result = 0;
    REINS_OK(cuMemcpyDtoHAsync, &result, block, sizeof result, nullptr);
    CHECK(result == 0);
    REINS_OK(cuStreamSynchronize, nullptr);
    CHECK(result == 2);
  });
}

TEST_CASE("the stand-in orders streams by events and by the legacy stream") {
  on_machine("", [] {
    harness::start_context();
    CUstream busy = new_stream();
    CUstream blocking = new_stream();
    CUstream independent = new_stream(CU_STREAM_NON_BLOCKING);
    REQUIRE(launch(delay_kernel(), an_hour, busy) == 0);
    CHECK(REINS_CALL(cuStreamQuery, busy) == CUDA_ERROR_NOT_READY);
    CHECK_FALSE(held_back(blocking));
    CHECK(held_back(nullptr));
    CHECK(held_back(blocking));
    CHECK_FALSE(held_back(independent));

    CUevent event = new_event();
    REINS_OK(cuEventRecord, event, busy);
    REINS_OK(cuStreamWaitEvent, independent, event, 0);
    CHECK(held_back(independent));
  });
}

TEST_CASE("a context's event on the stand-in covers all its streams, and holds none back") {
  on_machine("", [] {
    CUcontext other = harness::start_context(0, 1);
    CUcontext context = harness::start_context();
    CUevent before = new_event();
    CUevent after = new_event();
    REINS_OK(cuCtxRecordEvent, context, before);
    CUstream busy = new_stream(CU_STREAM_NON_BLOCKING);
    REQUIRE(launch(delay_kernel(), an_hour, busy) == 0);
    REINS_OK(cuStreamDestroy, busy);
    REINS_OK(cuCtxRecordEvent, context, after);
    CHECK(REINS_CALL(cuEventQuery, before) == CUDA_SUCCESS);
    CHECK(REINS_CALL(cuEventQuery, after) == CUDA_ERROR_NOT_READY);
    CHECK_FALSE(held_back(nullptr));
    CHECK(REINS_CALL(cuCtxRecordEvent, other, after) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(REINS_CALL(cuCtxRecordEvent, nullptr, after) == CUDA_ERROR_INVALID_CONTEXT);
  });
  on_machine(
      "",
      [] {
        CHECK(harness::address_of("cuCtxRecordEvent") == nullptr);
        CHECK(harness::address_of("cuMemMap") != nullptr);
      },
      REINS_PATH_STAND_IN_OLD);
}

TEST_CASE("a destroyed stream's work runs late on the stand-in, and its handle is caught") {
  on_machine("", [] {
    harness::start_context();
    void* pinned = nullptr;
    REINS_OK(cuMemHostAlloc, &pinned, sizeof(unsigned), 0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    REINS_OK(cuMemsetD32Async, reinterpret_cast<CUdeviceptr>(pinned), 1, 1, stream);
    REQUIRE(launch(delay_kernel(), harness::a_while, stream) == 0);
    REINS_OK(cuMemsetD32Async, reinterpret_cast<CUdeviceptr>(pinned), 7, 1, stream);
    REINS_OK(cuStreamDestroy, stream);
    CHECK(*static_cast<unsigned*>(pinned) != 7);
    CHECK(REINS_CALL(cuStreamQuery, stream) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(REINS_CALL(cuEventRecord, new_event(), stream) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(REINS_CALL(cuStreamDestroy, stream) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(REINS_CALL_BARE(stand_in_dead_stream_uses) == 3);
    REQUIRE(REINS_CALL_BARE(cuCtxSynchronize) == 0);
    CHECK(*static_cast<unsigned*>(pinned) == 7);
  });
}

TEST_CASE("each thread has a stream of its own on the stand-in, even after another has ended") {
  on_machine("", [] {
    CUcontext context = harness::start_context();
    CUfunction delay = delay_kernel();
    for (int i = 0; i < 2; ++i) {
      CUresult at_first = CUDA_ERROR_UNKNOWN;
      CUresult at_last = CUDA_ERROR_UNKNOWN;
      std::thread([&] {
        REINS_CALL(cuCtxSetCurrent, context);
        at_first = REINS_CALL(cuStreamQuery, CU_STREAM_PER_THREAD);
        launch(delay, an_hour, CU_STREAM_PER_THREAD);
        at_last = REINS_CALL(cuStreamQuery, CU_STREAM_PER_THREAD);
      }).join();
      CHECK(at_first == CUDA_SUCCESS);
      CHECK(at_last == CUDA_ERROR_NOT_READY);
    }
    CHECK(held_back(CU_STREAM_LEGACY));
  });
}

TEST_CASE("the stand-in's waits spin or sleep as their flags say", "[alone]") {
  on_machine("", [] {
    constexpr double negligible = 0.015;
    const auto stream_wait = [] { REINS_OK(cuStreamSynchronize, nullptr); };
    const auto event_wait = [](unsigned flags) {
      return [event = new_event(flags)] {
        REINS_OK(cuEventRecord, event, nullptr);
        REINS_OK(cuEventSynchronize, event);
      };
    };
    harness::start_context();
    CHECK(cost_of(stream_wait) > negligible);
    CHECK(cost_of(event_wait(CU_EVENT_BLOCKING_SYNC)) < negligible);
    REINS_OK(cuDevicePrimaryCtxSetFlags, 0, CU_CTX_SCHED_BLOCKING_SYNC);
    CHECK(cost_of(stream_wait) < negligible);
    CHECK(cost_of(event_wait(CU_EVENT_DEFAULT)) > negligible);
  });
}

TEST_CASE("a fault on the stand-in wakes a thread that waits") {
  on_machine("", [] {
    for (const unsigned flags : {CU_CTX_SCHED_SPIN, CU_CTX_SCHED_BLOCKING_SYNC}) {
      harness::start_context(flags);
      CUstream stream = new_stream();
      REQUIRE(launch(delay_kernel(), an_hour, stream) == 0);
      CUresult result = CUDA_SUCCESS;
      std::thread waiter([&] { result = REINS_CALL(cuStreamSynchronize, stream); });
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      REINS_CALL(stand_in_fault, 700);
      waiter.join();
      CHECK(result == CUDA_ERROR_ILLEGAL_ADDRESS);
      REINS_OK(cuDevicePrimaryCtxRelease, 0);
    }
  });
}

TEST_CASE("threads can launch and wait on the stand-in at once") {
  on_machine("", [] {
    CUcontext context = harness::start_context(CU_CTX_SCHED_YIELD);
    CUfunction delay = delay_kernel();
    std::atomic<int> completed{0};
    std::vector<std::thread> threads(4);
    for (std::thread& each : threads) {
      each = std::thread([&, stream = new_stream()] {
        REINS_CALL(cuCtxSetCurrent, context);
        for (int i = 0; i < 50; ++i) {
          if (launch(delay, 20'000, stream) == 0 && REINS_CALL(cuStreamSynchronize, stream) == 0 &&
              REINS_CALL(cuStreamQuery, stream) == 0) {
            ++completed;
          }
        }
      });
    }
    for (std::thread& each : threads) each.join();
    CHECK(completed == 200);
  });
}

TEST_CASE("the stand-in checks an event's flags, context and life") {
  on_machine("", [] {
    harness::start_context();
    CUevent event = new_event();
    CHECK(REINS_CALL(cuEventQuery, event) == CUDA_SUCCESS);
    CHECK(REINS_CALL(cuEventCreate, &event, 8) == CUDA_ERROR_INVALID_VALUE);
    CHECK(REINS_CALL(cuEventCreate, &event, CU_EVENT_INTERPROCESS) == CUDA_ERROR_INVALID_VALUE);
    harness::start_context(0, 1);
    CHECK(REINS_CALL(cuEventRecord, event, nullptr) == CUDA_ERROR_INVALID_HANDLE);
    REINS_OK(cuEventDestroy, event);
    CHECK(REINS_CALL(cuEventQuery, event) == CUDA_ERROR_INVALID_HANDLE);
  });
}

TEST_CASE("a query on the stand-in invalidates a capture, and captured work does not run") {
  on_machine("", [] {
    harness::start_context();
    CUstream stream = new_stream();
    CUgraph graph = nullptr;
    CUstreamCaptureStatus status{};
    REINS_OK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    REQUIRE(launch(delay_kernel(), an_hour, stream) == 0);
    CHECK(REINS_CALL(cuStreamIsCapturing, nullptr, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    REINS_OK(cuStreamEndCapture, stream, &graph);
    CHECK(REINS_CALL(cuStreamQuery, stream) == CUDA_SUCCESS);

    REINS_OK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    CHECK(REINS_CALL(cuStreamQuery, stream) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REINS_OK(cuStreamIsCapturing, stream, &status);
    CHECK(status == CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    CHECK(REINS_CALL(cuStreamEndCapture, stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CHECK(graph == nullptr);
  });
}
