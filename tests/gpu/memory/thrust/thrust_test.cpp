// Real Thrust on an arena. Its device system here is the host, so that it runs without a GPU.
#include <thrust/device_ptr.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <reins/memory/allocator.hpp>
#include <reins/memory/arena.hpp>
#include <reins/memory/host_memory.hpp>

#include "support/catch.hpp"

TEST_CASE("Thrust keeps a device_vector and a sort's temporaries in an arena") {
  using host_arena = reins::arena<reins::host_memory>;
  using allocator = reins::arena_allocator<int, host_arena, thrust::device_ptr>;
  host_arena arena{reins::host_memory{}, reins::memory_limit::bytes(1 << 20)};
  {
    thrust::device_vector<int, allocator> numbers(1000, allocator(arena));
    numbers.resize(10'000);
    numbers.push_back(0);
    thrust::sequence(numbers.begin(), numbers.end(), 10'000, -1);
    CHECK(arena.owns(numbers.data().get()));

    const std::uint64_t before = arena.stats().allocations;
    reins::arena_allocator<char, host_arena> temporaries(arena);
    thrust::stable_sort(thrust::device(temporaries), numbers.begin(), numbers.end());
    CHECK(arena.stats().allocations > before);

    const thrust::device_vector<int, allocator> copy = numbers;
    CHECK(static_cast<int>(copy[1]) == 1);
    CHECK(thrust::reduce(copy.begin(), copy.end()) == 50'005'000);
    CHECK_THROWS_AS(numbers.resize(1 << 20), reins::out_of_memory);
  }
  CHECK(arena.stats().live_blocks == 0);
}
