#include <memory>

#include <reins/cpu/prefetcher.hpp>
#include <reins/cpu/thread_pool.hpp>

#include "support/observe.hpp"
#include "support/observe_pool.hpp"

using namespace std::chrono_literals;
using namespace support;

TEST_CASE("batches come in order, however long each takes") {
  reins::thread_pool pool{GENERATE(1, 2, 6)};
  const int count = GENERATE(0, 1, 40);
  reins::prefetcher batches{pool, count, GENERATE(1, 4, 100), [](int i) {
                              std::this_thread::sleep_for(i * 7 % 5 * 100us);
                              return std::make_unique<int>(i);
                            }};
  int expected = 0;
  for (const std::unique_ptr<int>& batch : batches) CHECK(*batch == expected++);
  CHECK(expected == count);
  CHECK_FALSE(batches.next());
}

TEST_CASE("a prefetcher fills its depth ahead, and no further") {
  reins::thread_pool pool{4};
  std::atomic<std::size_t> filled{0};
  reins::prefetcher endless{pool, SIZE_MAX, 3, [&](std::size_t i) { return ++filled, i; }};
  for (std::size_t taken = 0; taken < 4; ++taken) {
    CHECK(eventually([&] { return filled >= taken + 3; }));
    std::this_thread::sleep_for(10ms);
    CHECK(filled == taken + 3);
    CHECK(endless.next() == taken);
  }
}

TEST_CASE("on a pool of 1, a batch is filled when it is asked for") {
  reins::thread_pool pool{1};
  std::atomic<int> filled{0};
  reins::prefetcher batches{pool, 10, 3, [&](int i) { return ++filled, i; }};
  CHECK(filled == 0);
  CHECK(batches.next() == 0);
  CHECK(filled == 1);
  pool.resize(2);
  CHECK(batches.next() == 1);
  CHECK(eventually([&] { return filled == 5; }));
  pool.resize(1);
  for (int i = 2; i < 10; ++i) CHECK(batches.next() == i);
}

TEST_CASE("a fill's exception comes in its turn, and the batches after it follow") {
  reins::thread_pool pool{GENERATE(1, 3)};
  reins::prefetcher batches{pool, 3, 3, [](int i) {
                              if (i == 1) throw std::runtime_error("bad batch");
                              return i;
                            }};
  CHECK(batches.next() == 0);
  CHECK_THROWS_WITH(batches.next(), "bad batch");
  CHECK(batches.next() == 2);
  const auto fill = [](std::size_t i) { return i; };
  CHECK_THROWS_WITH((reins::prefetcher{pool, 3, 0, fill}), containing("depth must be from 1"));
  CHECK_THROWS_WITH((reins::prefetcher{pool, -1, 2, fill}), containing("number of batches"));
}

TEST_CASE(
    "a prefetcher that ends early waits for the fills that have started, and drops the rest") {
  reins::thread_pool pool{2};
  std::atomic<int> started{0};
  std::atomic<int> ended{0};
  {
    const reins::prefetcher batches{pool, 1000, 1000, [&](int) {
                                      ++started;
                                      std::this_thread::sleep_for(20ms);
                                      return ++ended;
                                    }};
    REQUIRE(eventually([&] { return started > 0; }));
  }
  CHECK(ended == started);
  CHECK(started < 500);
}

TEMPLATE_TEST_CASE("a long wait for a batch parks OpenMP's workers", "[alone]", gnu, llvm) {
  if (!have<TestType>()) return;
  isolated({"OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=active"}, [] {
    const loaded openmp(TestType::path);
    const auto in_region = [&] { return openmp.ask("omp_in_parallel") != 0; };
    const auto caller = std::this_thread::get_id();
    openmp.region();
    for (const auto& [size, depth] : {std::pair{1, 2}, {2, 1}, {2, 2}, {4, 4}}) {
      CAPTURE(size, depth);
      reins::thread_pool pool{size};
      // The batch is whether this thread filled it without parking.
      reins::prefetcher batches{pool, 12, depth, [&](int) {
                                  std::this_thread::sleep_for(10ms);
                                  return std::this_thread::get_id() == caller && !in_region();
                                }};
      for (const bool unparked : batches) CHECK_FALSE(unparked);
    }

    reins::thread_pool pool{2};
    reins::prefetcher batches{pool, 3, 1, [](int i) {
                                if (i == 0) return std::chrono::duration<double, std::milli>{};
                                std::this_thread::sleep_for(100ms);
                                return others_cpu([] { std::this_thread::sleep_for(40ms); });
                              }};
    batches.next();
    for (int batch = 1; batch < 3; ++batch) {
      CHECK(openmp.region() == 2);
      // After a quick fill, this thread would not park for one that it took up itself.
      std::this_thread::sleep_for(batch == 1 ? 50ms : 0ms);
      CHECK(*batches.next() < 2ms);
    }
  });
}
