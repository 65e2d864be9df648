// A DLL whose statics are a pool and an arena. The process's end has killed the pool's workers
// before they are destroyed.
#include <atomic>
#include <string>
#include <system_error>

#include <reins/cpu/thread_pool.hpp>
#include <reins/memory/arena.hpp>
#include <reins/memory/buffer.hpp>
#include <reins/memory/host_memory.hpp>

namespace {

reins::arena<reins::host_memory> arena;
const reins::buffer<int> cached(arena, 100);

reins::thread_pool<>& own_pool() {
  static reins::thread_pool<> pool{3};
  return pool;
}

std::string try_a_pool() {
  try {
    return std::to_string(reins::thread_pool<>{3}.size());
  } catch (const std::system_error& error) {
    return error.what();
  }
}

const std::string at_load = try_a_pool();  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

extern "C" {

__declspec(dllexport) const char* pool_at_load() { return at_load.c_str(); }

/// Null names the DLL's own pool.
__declspec(dllexport) int sum_of_nested_loops(reins::thread_pool<>* given) {
  reins::thread_pool<>& pool = given != nullptr ? *given : own_pool();
  std::atomic<int> sum{0};
  pool.parallel_for(0, 4, [&](int) { pool.parallel_for(0, 5, [&](int i) { sum += i; }); });
  return sum + pool.submit([] { return 2; }).get();
}

/// Leaves the workers inside the arena, so that one is likely to be killed with its lock held.
__declspec(dllexport) void allocate_for_ever() {
  for (int worker = 0; worker < 2; ++worker) {
    own_pool().submit([] {
      for (;;) arena.deallocate(arena.allocate(100), 100);
    });
  }
  while (arena.stats().allocations < 1000) {
  }
}
}
