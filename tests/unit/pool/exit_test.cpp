// A static pool at the end of its process.
#include <atomic>
#include <cstdlib>
#include <thread>

#include <reins/cpu/thread_pool.hpp>

#include "support/observe.hpp"

using namespace std::chrono_literals;
using namespace support;

TEST_CASE("a static pool runs its last tasks at exit") {
  const auto child = ending_of({}, [] {
    static std::atomic<int> done{0};
    REQUIRE(std::atexit([] { std::_Exit(done); }) == 0);
    static reins::thread_pool pool{4};
    for (int i = 0; i < 30; ++i) pool.submit([] { std::this_thread::sleep_for(1ms), ++done; });
    std::exit(0);
  });
  if (child) CHECK(child->status == 30);
}

TEST_CASE("a task may call exit on a static pool's worker") {
  const auto child = ending_of({}, [] {
    REQUIRE(std::atexit([] { std::_Exit(7); }) == 0);
    static reins::thread_pool pool{3};
    pool.submit([] { std::exit(0); });
    std::this_thread::sleep_for(100s);
  });
  if (child) CHECK(child->status == 7);
}
