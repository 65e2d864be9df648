#include <cstddef>
#include <functional>

#include <reins/cpu/thread_pool.hpp>

#include "support/observe.hpp"
#include "support/observe_pool.hpp"

using namespace support;

namespace {
std::atomic<long> allocations{0};
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): glibc's own entries
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
}

TEST_CASE("a warm loop allocates nothing, nested or not, with OpenMP loaded") {
  if (!have<gnu>()) return;
  const loaded openmp(gnu::path);
  reins::thread_pool pool{4};
  REQUIRE(on_each_thread(pool, [] {}));

  const long before = allocations;
  std::atomic<long> sum{0};
  for (int round = 0; round < 200; ++round) {
    if (round % 20 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    pool.parallel_for(0, 8, [&](int) { pool.parallel_for(0, 100, [&](int i) { sum += i; }); });
    sum += pool.parallel_reduce(0, 1000, 0L, [](long i) { return i; }, std::plus<>{});
  }
  const long in_loops = allocations - before;
  pool.submit([] {}).get();
  const long with_a_task = allocations - before;

  CHECK(sum == 200L * (8 * 4950 + 499'500));
  CHECK(in_loops == 0);
  CHECK(with_a_task == 1);
}
