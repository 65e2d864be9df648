// A library that vendors reins and keeps its objects static. REINS_USER names its entry point.

#include <chrono>
#include <cstdio>
#include <thread>

#include <reins/reins.hpp>

namespace {

reins::arena<reins::host_memory> arena{reins::host_memory{}, reins::memory_limit::bytes(1 << 20)};
reins::thread_pool pool{2};

int count_blocks() {
  const reins::buffer<char> block{arena, 4096};
  return static_cast<int>(arena.stats().live / block.size());
}

}  // namespace

void REINS_USER() {
  std::printf("%d.%d.%d has %d\n", REINS_VERSION_MAJOR, REINS_VERSION_MINOR, REINS_VERSION_PATCH,
              pool.submit(count_blocks).get());
  // It is still running when main returns.
  pool.submit([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    std::printf("the last task has %d\n", count_blocks());
  });
}
