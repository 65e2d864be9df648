// A plug-in with hidden symbols, and so with its own copy of each of reins' statics.
#include <atomic>

#include <reins/cpu/thread_pool.hpp>

namespace {

int sum_of_nested_loops(reins::thread_pool<>& pool) {
  std::atomic<int> sum{0};
  pool.parallel_for(0, 4, [&](int) { pool.parallel_for(0, 5, [&](int i) { sum += i; }); });
  return sum + pool.submit([] { return 2; }).get();
}

// Made and used while the loader's lock is held.
reins::thread_pool<> own_pool{3};
const int at_load = sum_of_nested_loops(own_pool);

}  // namespace

extern "C" {
[[gnu::visibility("default")]] int use_pool(reins::thread_pool<>* pool) {
  return sum_of_nested_loops(*pool);
}
[[gnu::visibility("default")]] int result_at_load() { return at_load; }
}
