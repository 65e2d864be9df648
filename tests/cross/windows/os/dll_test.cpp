// reins inside a DLL, which has its own copy of each static and lives by the loader's rules.
#include <atomic>

#include <reins/cpu/thread_pool.hpp>

#include "support/observe.hpp"
#include "support/observe_pool.hpp"

using namespace support;

namespace {

using nested_loops = int(reins::thread_pool<>*);

}  // namespace

TEST_CASE("a DLL's nested loops end on the program's pool", "[taskflow#245]") {
  isolated({}, [] {
    const auto loops = loaded(REINS_PATH_STATICS_PLUGIN).find<nested_loops>("sum_of_nested_loops");
    reins::thread_pool pool{2};
    std::atomic<int> sum{0};
    CHECK(on_each_thread(pool, [&] { sum += loops(&pool); }));
    CHECK(sum == 84);
  });
}

TEST_CASE("a pool that is made while its DLL is loaded is an error with the remedy, not a hang") {
  isolated({}, [] {
    CHECK_THAT(loaded(REINS_PATH_STATICS_PLUGIN).find<const char*()>("pool_at_load")(),
               containing("make the pool a static inside a function"));
  });
}

TEST_CASE("a process exits 0 with a pool and an arena that are a DLL's statics", "[rmm#2366]") {
  isolated({}, [] {
    const loaded plugin(REINS_PATH_STATICS_PLUGIN);
    CHECK(plugin.find<nested_loops>("sum_of_nested_loops")(nullptr) == 42);
  });
  for (const char* const round : {"ROUND=1", "ROUND=2", "ROUND=3"}) {
    isolated({round},
             [] { loaded(REINS_PATH_STATICS_PLUGIN).find<void()>("allocate_for_ever")(); });
  }
}

TEST_CASE("FreeLibrary returns though the DLL's static pool has workers") {
  isolated({}, [] {
    void* const library = open_library(REINS_PATH_STATICS_PLUGIN);
    const auto loops = reinterpret_cast<nested_loops*>(find_symbol(library, "sum_of_nested_loops"));
    CHECK(loops(nullptr) == 42);
    close_library(library);
    CHECK(loops(nullptr) == 42);  // The workers keep it loaded.
  });
}
