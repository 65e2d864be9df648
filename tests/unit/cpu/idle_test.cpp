#include <memory>
#include <thread>

#include <reins/cpu/idle.hpp>

#include "support/observe.hpp"

using namespace std::chrono_literals;
using namespace support;

TEMPLATE_TEST_CASE("idle parks workers that would otherwise spin", "[alone]", gnu, llvm, conda_llvm,
                   intel) {
  if (!have<TestType>()) return;
  isolated({"OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=active"}, [] {
    CHECK(reins::idle([] { return 1; }) == 1);  // Before the runtime is loaded.
    const loaded openmp(TestType::path);
    const auto work = [&] { openmp.region(); };
    CHECK(spins_through(work, 40ms));
    // Measured inside, since the workers are meant to spin again as soon as it ends.
    for (int round = 0; round < 5; ++round) {
      work();
      CHECK(reins::idle([] { return others_cpu([] { std::this_thread::sleep_for(40ms); }); }) <
            2ms);
    }
    CHECK(openmp.region() == 2);
  });
}

TEMPLATE_TEST_CASE("idle runs on the caller, and passes results and exceptions out", "", gnu,
                   llvm) {
  if (!have<TestType>()) return;
  isolated({"OMP_NUM_THREADS=3"}, [] {
    const loaded openmp(TestType::path);
    openmp.region();
    CHECK(reins::idle([&] { return openmp.ask("omp_in_parallel"); }) == 1);
    CHECK(reins::idle([] { return std::this_thread::get_id(); }) == std::this_thread::get_id());
    CHECK(*reins::idle([] { return std::make_unique<int>(7); }) == 7);
    int calls = 0;
    CHECK(&reins::idle([&]() -> int& { return calls; }) == &calls);
    reins::idle([&] { ++calls; });
    CHECK(calls == 1);
    CHECK_THROWS_AS(reins::idle([] { throw std::out_of_range("late"); }), std::out_of_range);
    CHECK(openmp.region() == 3);
  });
}

TEMPLATE_TEST_CASE("inside idle, OpenMP is serial and idle may be nested", "", gnu, llvm) {
  if (!have<TestType>()) return;
  isolated({"OMP_NUM_THREADS=2"}, [] {
    const loaded openmp(TestType::path);
    openmp.region();
    CHECK(reins::idle([&] { return openmp.region(); }) == 1);
    // What a bare `omp for` divides its loop by, and what a barrier waits for.
    CHECK(reins::idle([&] { return openmp.ask("omp_get_num_threads"); }) == 1);
    reins::idle(openmp.find<void()>("GOMP_barrier"));
    CHECK(reins::idle([] { return reins::idle([] { return 5; }); }) == 5);
    CHECK(openmp.region([] { reins::idle([] {}); }) == 2);
  });
}

TEMPLATE_TEST_CASE("a team size that is set inside idle outlasts it", "", gnu, llvm) {
  if (!have<TestType>()) return;
  isolated({"OMP_NUM_THREADS=3"}, [] {
    const loaded openmp(TestType::path);
    openmp.region();
    reins::idle([&] { openmp.find<void(int)>("omp_set_num_threads")(2); });
    CHECK(openmp.region() == 2);
  });
}

TEST_CASE("idle parks two runtimes at once, and starts no workers for an unused one") {
  if (!have<gnu>() || !have<llvm>()) return;
  isolated({"OMP_NUM_THREADS=2"}, [] {
    const loaded first(gnu::path);
    const loaded second(llvm::path);
    first.region();
    const int threads = thread_count();
    reins::idle([] {});
    CHECK(thread_count() == threads);
    second.region();
    CHECK(reins::idle(
              [&] { return first.ask("omp_in_parallel") + second.ask("omp_in_parallel"); }) == 2);
  });
}

TEST_CASE("several threads may be idle at once") {
  if (!have<gnu>()) return;
  isolated({"OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive"}, [] {
    const loaded openmp(gnu::path);
    std::vector<int> sums(4);
    std::vector<std::thread> threads;
    threads.reserve(sums.size());
    for (int& sum : sums) {
      threads.emplace_back([&sum] {
        for (int round = 0; round < 200; ++round) sum += reins::idle([] { return 1; });
      });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(sums == std::vector<int>(4, 200));
  });
}
