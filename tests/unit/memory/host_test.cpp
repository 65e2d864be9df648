// The host's arena, as the system sees it.
#include <cstring>
#include <future>
#include <random>
#include <vector>

#include <reins/memory.hpp>

#include "support/any_arena.hpp"
#include "support/observe.hpp"
#include "support/sizes.hpp"

using namespace support;

TEST_CASE("host memory is resident at once under preallocate, and until the arena ends") {
  arena_ptr arena = make_arena(backend::host, 8 * mib, growth::preallocate);
  void* const block = arena->allocate(8 * mib);
  CHECK(backed_bytes(block, 8 * mib) == 8 * mib);
  arena.reset();
  CHECK(backed_bytes(block, 8 * mib) == 0);
}

TEST_CASE("host memory that is moved or trimmed goes back to the system") {
  const arena_ptr arena = make_arena(backend::host, 8 * mib);
  void* const first = std::memset(arena->allocate(4 * mib), 1, 4 * mib);
  std::memset(arena->allocate(2 * mib), 1, 2 * mib);
  arena->deallocate(first, 4 * mib);
  void* const moved = std::memset(arena->allocate(6 * mib), 1, 6 * mib);
  CHECK(backed_bytes(first, 12 * mib) == 8 * mib);
  arena->deallocate(moved, 6 * mib);
  arena->trim();
  CHECK(backed_bytes(first, 12 * mib) == 2 * mib);
}

TEST_CASE("threads share a host arena at its limit, while its hook is replaced") {
  const arena_ptr arena = make_arena(backend::host, mib);
  const auto work = [&](unsigned char tag) {
    std::mt19937 random(tag);
    std::vector<std::pair<unsigned char*, std::size_t>> blocks(16);
    bool whole = true;
    for (int i = 0; i < 1500; ++i) {
      auto& slot = blocks[random() % blocks.size()];
      if (slot.first != nullptr) {
        whole = whole && slot.first[0] == tag && slot.first[slot.second - 1] == tag;
      }
      arena->deallocate(slot.first, slot.second);
      slot = {nullptr, 1 + random() % (i % 8 == 0 ? mib / 4 : 1000)};
      error_of<reins::out_of_memory>([&] {
        slot.first = static_cast<unsigned char*>(arena->allocate(slot.second));
        std::memset(slot.first, tag, slot.second);
      });
      if (i % 100 == 0) arena->trim();
      if (i % 50 == 0) arena->on_out_of_memory([&](const auto&) { return arena->trim() > 0; });
    }
    for (const auto& [block, bytes] : blocks) arena->deallocate(block, bytes);
    return whole;
  };
  std::vector<std::future<bool>> threads;
  for (unsigned char tag = 1; tag <= 4; ++tag) {
    threads.push_back(std::async(std::launch::async, work, tag));
  }
  for (std::future<bool>& each : threads) CHECK(each.get());
  CHECK(arena->stats().live == 0);
  CHECK(arena->stats().peak_reserved <= mib);
  CHECK_NOTHROW(arena->allocate(mib));
}

TEST_CASE("an out-of-memory hook may be move-only") {
  reins::arena<reins::host_memory, reins::on_demand> arena{reins::host_memory{},
                                                           reins::memory_limit::bytes(mib)};
  auto cache = std::make_unique<reins::buffer<char>>(arena, mib);
  arena.on_out_of_memory([cache = std::move(cache)](const reins::out_of_memory&) mutable {
    cache.reset();
    return true;
  });
  const reins::buffer<char> replacement(arena, mib);
  CHECK(arena.stats().live == mib);
}

TEST_CASE("on the host, a limit for the whole process counts what is resident") {
  isolated({}, [] {
    const std::size_t limit = own_resident_bytes() + 128 * mib;
    const arena_ptr arena =
        make_arena(backend::host, growth::on_demand,
                   reins::memory_limit::bytes(limit).for_whole_process(8 * mib));
    void* const outside = take_pages(64 * mib);
    CHECK_THROWS_AS(arena->allocate(80 * mib), reins::out_of_memory);
    give_pages_back(outside, 64 * mib);
    CHECK_NOTHROW(arena->allocate(80 * mib));
  });
}
