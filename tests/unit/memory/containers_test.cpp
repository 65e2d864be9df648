// An arena behind std::pmr, the standard containers and buffer.
#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <vector>

#include <reins/memory/allocator.hpp>
#include <reins/memory/arena.hpp>
#include <reins/memory/buffer.hpp>
#include <reins/memory/host_memory.hpp>
#include <reins/memory/resource.hpp>

#include "support/observe.hpp"
#include "support/sizes.hpp"

using reins::buffer;
using reins::memory_limit;
using namespace support;

namespace {

using host_arena = reins::arena<reins::host_memory>;

template <class T>
using allocator = reins::arena_allocator<T, host_arena>;

struct alignas(4096) page {
  char bytes[4096];
};

std::uintptr_t offset_in_page(const void* block) {
  return reinterpret_cast<std::uintptr_t>(block) % sizeof(page);
}

struct with_arena {
  host_arena arena{reins::host_memory{}, memory_limit::bytes(mib)};
};

/// It claims all addresses, and gives chunks that are 8 bytes off their alignment.
struct careless_memory {
  [[nodiscard]] static std::string name() { return "a careless pool"; }
  [[nodiscard]] static std::uint64_t total() { return ~std::uint64_t{0}; }
  [[nodiscard]] void* take(std::size_t) const { return ++*lent, &pool->bytes[8]; }
  void give_back(void*, std::size_t) const { --*lent; }

  page* pool;
  int* lent;
};

}  // namespace

TEST_CASE_METHOD(with_arena, "std::pmr's containers live in an arena, and within its limit") {
  reins::arena_resource resource(arena);
  {
    std::pmr::vector<std::pmr::string> words(100, std::pmr::string(50, 'x'), &resource);
    CHECK(arena.owns(words.data()));
    CHECK(arena.owns(words.back().data()));
    const std::pmr::vector<page> pages(3, &resource);
    CHECK(offset_in_page(pages.data()) == 0);
    CHECK_THROWS_AS(words.resize(mib), reins::out_of_memory);
    CHECK(words.size() == 100);
  }
  CHECK(arena.stats().live_blocks == 0);
  CHECK(resource != *std::pmr::new_delete_resource());
}

TEST_CASE_METHOD(with_arena, "the standard containers take an arena's allocator") {
  {
    const allocator<int> from(arena);
    std::vector<int, allocator<int>> numbers(1000, 1, from);
    const std::list<int, allocator<int>> linked(numbers.begin(), numbers.end(), from);
    std::map<int, int, std::less<>, allocator<std::pair<const int, int>>> sorted(from);
    sorted[1] = 2;
    const auto shared = std::allocate_shared<page>(from);
    CHECK(offset_in_page(shared.get()) == 0);
    CHECK(std::accumulate(linked.begin(), linked.end(), 0) == 1000);
    CHECK(arena.stats().live_blocks == 1003);
    CHECK_THROWS_AS(numbers.resize(mib), std::bad_alloc);
    CHECK_THROWS_AS(from.allocate(~std::size_t{0} / 2), reins::invalid_request);
  }
  CHECK(arena.stats().live_blocks == 0);
}

TEST_CASE_METHOD(with_arena, "a container that is moved or swapped takes its arena along") {
  with_arena other;
  std::vector<int, allocator<int>> ours(10, 1, allocator<int>(arena));
  std::vector<int, allocator<int>> theirs(20, 2, allocator<int>(other.arena));
  CHECK(ours.get_allocator() != theirs.get_allocator());
  CHECK(ours.get_allocator() == allocator<char>(arena));
  ours.swap(theirs);
  CHECK(other.arena.owns(ours.data()));
  ours = std::move(theirs);
  CHECK(arena.owns(ours.data()));
  CHECK(other.arena.stats().live == 0);
}

TEST_CASE_METHOD(with_arena, "a buffer frees its block once, wherever it is moved") {
  {
    buffer<int> first(arena, 100);
    std::iota(first.begin(), first.end(), 0);
    buffer<int> second(std::move(first));
    CHECK((second.size() == 100 && second.size_bytes() == 400 && second[99] == 99));
    first = buffer<int>(arena, 10);
    CHECK(arena.stats().live == 440);
    second = std::move(first);
    CHECK(arena.stats().live == 40);
    CHECK(offset_in_page(buffer<page>(arena, 2).data()) == 0);
    CHECK((buffer<int>(arena, 0).empty() && buffer<int>().empty()));
  }
  CHECK(arena.stats().live_blocks == 0);
}

TEST_CASE_METHOD(with_arena, "a buffer's count may not be negative, or overflow its size") {
  CHECK_THROWS_WITH(buffer<int>(arena, -1), containing("-1 elements of 4 B"));
  CHECK_THROWS_AS(buffer<int>(arena, std::uint64_t{1} << 62U), reins::invalid_request);
  CHECK_THROWS_AS(buffer<int>(arena, mib), reins::out_of_memory);
}

TEST_CASE("a user's back end that breaks its contract gets an error, and its chunk back") {
  page pool{};
  int lent = 0;
  reins::arena<careless_memory> arena{careless_memory{&pool, &lent}};
  CHECK_THROWS_WITH(arena.allocate(1), containing("a careless pool must align its chunks to 64"));
  CHECK_THROWS_AS(arena.allocate(~std::size_t{0} - 4 * mib, reins::alignment{8 * mib}),
                  reins::out_of_memory);
  CHECK(lent == 0);
}
