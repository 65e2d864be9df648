// Threads, whose ids Windows gives out again.
#include <cstddef>
#include <set>
#include <thread>

#include <reins/detail/arena/stream_free_list.hpp>

#include "support/catch.hpp"

TEST_CASE("a thread with the id of one that has ended has a per-thread stream of its own") {
  constexpr std::size_t threads = 600;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto* const stream = reinterpret_cast<CUstream_st*>(reins::detail::cu::per_thread_stream);
  std::set<int> ids;
  std::set<reins::detail::stream_key> keys;
  for (std::size_t i = 0; i < threads; ++i) {
    std::thread([&] {
      ids.insert(reins::detail::this_thread_id());
      keys.insert(reins::detail::key_of(stream));
    }).join();
  }
  REQUIRE(ids.size() < threads);
  CHECK(keys.size() == threads);
}
