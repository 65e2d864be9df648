#include <cmath>
#include <ctime>
#include <thread>

#include <reins/reins.hpp>

#include "support/on_stand_in.hpp"

using namespace std::chrono_literals;
using namespace support;

namespace {

/// A GPU with a stream of its own.
struct bench {
  bench() {
    must(cu().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    must(cu().cuEventCreate(&event, CU_EVENT_DEFAULT));
  }

  void start(std::chrono::nanoseconds length) const {
    kernel.enqueue(stream, length);
    must(cu().cuEventRecord(event, stream));
  }

  [[nodiscard]] bool idle() const { return cu().cuStreamQuery(stream) == CUDA_SUCCESS; }

  reins::gpu_context context{reins::cuda_index{0}};
  work_kernel kernel;
  CUstream stream = nullptr;
  CUevent event = nullptr;
};

long queries() { return calls("cuStreamQuery") + calls("cuEventQuery"); }

}  // namespace

TEST_CASE("a quiet wait blocks on a stream, and asks seldom about an event") {
  on_stand_in("", {}, [] {
    const bench gpu;
    const long objects = live_objects();
    gpu.start(200ms);
    reins::wait_for_stream(gpu.stream, reins::sleep_wait{});
    CHECK(queries() <= 2);
    CHECK(calls("cuEventSynchronize") == 1);
    CHECK(gpu.idle());

    gpu.start(200ms);
    reins::wait_for_event(gpu.event, reins::sleep_wait{});
    CHECK(queries() < 400);
    CHECK(calls("cuEventSynchronize") == 1);  // It would spin on this event.
    CHECK(gpu.idle());
    CHECK(live_objects() == objects);
  });
}

TEST_CASE("a wait follows the policy of the living limits unless it is given one") {
  on_stand_in("", {}, [] {
    CHECK(reins::current_wait::setting().mode == reins::wait_mode::adaptive);
    {
      const reins::limits limits{reins::adaptive_wait{70us}};
      CHECK(reins::current_wait::setting().spin == 70us);
    }
    const reins::limits limits{reins::spin_wait{}};
    const bench gpu;
    gpu.start(100ms);
    reins::wait_for_stream(gpu.stream);
    CHECK(calls("cuEventSynchronize") == 0);
    gpu.start(100ms);
    reins::wait_for_stream(gpu.stream, reins::adaptive_wait{});
    CHECK(calls("cuEventSynchronize") == 1);
  });
  isolated({"REINS_WAIT=quietly"}, [] {
    CHECK_THROWS_WITH(reins::current_wait::setting(), containing("REINS_WAIT is \"quietly\""));
  });
}

TEST_CASE("a long wait is a first use of a GPU that a framework started") {
  on_stand_in("", {}, [] {
    const reins::limits limits{reins::sleep_wait{}};
    CUcontext context = nullptr;
    must(cu().cuInit(0));
    must(cu().cuDevicePrimaryCtxRetain(&context, 1));
    must(cu().cuCtxSetCurrent(context));
    enqueue_work(nullptr, 100ms);
    reins::wait_for_stream(nullptr);
    CHECK(schedule_of(1) == CU_CTX_SCHED_BLOCKING_SYNC);
  });
}

TEMPLATE_TEST_CASE("any timeout is honoured", "", reins::adaptive_wait, reins::spin_wait,
                   reins::sleep_wait) {
  on_stand_in("", {}, [] {
    const bench gpu;
    gpu.start(1ms);
    CHECK(reins::wait_for_event(gpu.event, (std::chrono::hours::max)(), TestType{}));
    CHECK(reins::wait_for_stream(gpu.stream, 0s, TestType{}));
    gpu.start(1h);
    const long objects = live_objects();
    const auto start = std::chrono::steady_clock::now();
    CHECK_FALSE(reins::wait_for_stream(gpu.stream, 20ms, TestType{}));
    CHECK_FALSE(reins::wait_for_event(gpu.event, 20ms, TestType{}));
    CHECK(std::chrono::steady_clock::now() - start >= 40ms);
    CHECK_FALSE(reins::wait_for_stream(gpu.stream, -1s, TestType{}));
    CHECK_THROWS_AS(reins::wait_for_event(gpu.event, std::nan("") * 1s), reins::invalid_request);
    CHECK(live_objects() == objects);
    control<decltype(stand_in_fault)>("stand_in_fault")(700);  // Ends the hour.
  });
}

TEMPLATE_TEST_CASE("work that fails during a wait throws the driver's error", "",
                   reins::adaptive_wait, reins::spin_wait, reins::sleep_wait) {
  on_stand_in("", {}, [] {
    const bench gpu;
    gpu.start(1h);
    std::thread breaker([] {
      const reins::gpu_context same{reins::cuda_index{0}};
      std::this_thread::sleep_for(30ms);
      control<decltype(stand_in_fault)>("stand_in_fault")(700);
    });
    CHECK_THROWS_WITH(reins::wait_for_stream(gpu.stream, TestType{}), containing("error 700"));
    breaker.join();
    CHECK_THROWS_AS(reins::wait_for_event(gpu.event, TestType{}), reins::gpu_error);
  });
}

TEST_CASE("work that is added during a long wait does not prolong it") {
  on_stand_in("", {}, [] {
    const bench gpu;
    gpu.start(500ms);
    std::thread feeder([&] {
      const reins::gpu_context same{reins::cuda_index{0}};
      while (calls("cuEventRecord") < 2) std::this_thread::yield();
      std::this_thread::sleep_for(20ms);
      gpu.kernel.enqueue(gpu.stream, 1h);
    });
    CHECK(reins::wait_for_stream(gpu.stream, 20s));
    feeder.join();
    CHECK_FALSE(gpu.idle());
    control<decltype(stand_in_fault)>("stand_in_fault")(700);
  });
}

TEST_CASE("a wait still ends when the driver refuses any step towards blocking") {
  on_stand_in("", {}, [] {
    const bench gpu;
    const long objects = live_objects();
    for (const char* symbol :
         {"cuStreamGetCtx", "cuCtxPushCurrent_v2", "cuEventCreate", "cuEventRecord"}) {
      gpu.kernel.enqueue(gpu.stream, 20ms);
      set(std::string("fail.") + symbol + "=2@1");
      reins::wait_for_stream(gpu.stream, reins::sleep_wait{});
      CHECK(gpu.idle());
    }
    CHECK(live_objects() == objects);
  });
}

TEST_CASE("a stream is waited for from a thread with no context, but the null stream needs one") {
  on_stand_in("", {}, [] {
    const bench gpu;
    gpu.start(20ms);
    on_new_thread([&] {
      reins::wait_for_stream(gpu.stream);
      CUcontext current = nullptr;
      must(cu().cuCtxGetCurrent(&current));
      CHECK(current == nullptr);
      CHECK_THROWS_WITH(reins::wait_for_stream(nullptr), containing("cudaSetDevice"));
    });
    CHECK(gpu.idle());
    CHECK_THROWS_AS(reins::wait_for_event(nullptr), reins::invalid_request);
  });
}

TEMPLATE_TEST_CASE("a long wait starts no workers of an unused OpenMP", "[alone]", gnu, llvm) {
  if (!have<TestType>()) return;
  on_stand_in("", {"OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=active"}, [] {
    const loaded openmp(TestType::path);
    const bench gpu;
    const int threads = thread_count();
    gpu.start(20ms);
    reins::wait_for_stream(gpu.stream);
    CHECK(thread_count() == threads);
  });
}

TEMPLATE_TEST_CASE("a long wait for a GPU parks OpenMP's workers", "[alone]", gnu, llvm) {
  if (!have<TestType>()) return;
  on_stand_in("", {"OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=active"}, [] {
    const loaded openmp(TestType::path);
    const bench gpu;
    // A worker that the system holds back just then is not seen to spin, so each gets a few tries.
    const auto parks = [&](const std::function<void()>& wait) {
      for (int round = 0; round < 10; ++round) {
        openmp.region();
        gpu.start(100ms);
        if (others_cpu(wait) < 15ms) return true;
      }
      return false;
    };
    CHECK(spins_through([&] { openmp.region(); }, 40ms));
    CHECK(parks([&] { reins::wait_for_stream(gpu.stream); }));
    CHECK(parks([&] { CHECK(reins::wait_for_event(gpu.event, 20s)); }));
  });
}
