// Blocks that pass between streams, or between a stream and the host.
#include <memory>
#include <vector>

#include "memory/any_arena.hpp"
#include "memory/driver_side.hpp"

using namespace support;

namespace {

constexpr std::size_t size = 4 * mib;

/// Takes `block` again for `on`, and sees that no earlier store lands after a new one.
void check_is_reused_in_order(any_arena& arena, void* block, CUstream on) {
  REQUIRE(arena.allocate(size, on) == block);
  fill(block, size, 1, on);
  CHECK(word_at(block) == 1);
  arena.deallocate(block, size);
}

/// Copies a pinned block's first word to `to`, late.
void read_late(const void* block, unsigned& to, CUstream on) {
  late_store().delay(on);
  must(cu().cuMemcpyAsync(address(&to), address(block), sizeof to, on));
}

}  // namespace

TEST_CASE("a block reaches another stream only after its own stream's work") {
  on_both_drivers([] {
    const late_store late;
    const stream first;
    const stream second;
    const std::vector<CUstream> streams{nullptr, per_thread_stream(), first, second};
    const arena_ptr arena = make_arena(backend::gpu, size);
    for (CUstream from : streams) {
      for (CUstream to : streams) {
        void* const block = arena->allocate(size, from);
        late.enqueue(block, size, from);
        arena->deallocate(block, size, from);
        check_is_reused_in_order(*arena, block, to);
      }
    }
  });
}

TEST_CASE("a block outlasts the work of a stream that used it, or that it was freed on") {
  on_both_drivers([] {
    const late_store late;
    const stream own;
    const stream other;
    const arena_ptr arena = make_arena(backend::gpu, size);
    void* const block = arena->allocate(size, own);
    late.enqueue(block, size, other);
    arena->deallocate(block, size, other);
    check_is_reused_in_order(*arena, block, own);

    REQUIRE(arena->allocate(size, own) == block);
    late.enqueue(block, size, other);
    arena->used_on(block, other);
    arena->deallocate(block, size);
    check_is_reused_in_order(*arena, block, own);

    // Its own stream's work counts too, when a third takes it.
    REQUIRE(arena->allocate(size, own) == block);
    late.enqueue(block, size, own);
    arena->deallocate(block, size, other);
    check_is_reused_in_order(*arena, block, nullptr);
  });
}

TEST_CASE("a block that a second stream took over unused reaches a third in order") {
  on_both_drivers([] {
    const stream streams[3];
    const arena_ptr arena = make_arena(backend::gpu, 4 * size);
    void* const block = arena->allocate(size, streams[0]);
    arena->allocate(size, streams[0]);
    late_store().enqueue(block, size, streams[0]);
    arena->deallocate(block, size);
    arena->allocate(2 * size, streams[1]);
    check_is_reused_in_order(*arena, block, streams[2]);
  });
}

TEST_CASE("passing a block between streams does not make the host wait") {
  on_gpu([] {
    const late_store late;
    const stream streams[2];
    const arena_ptr arena = make_arena(backend::gpu, size);
    for (int i = 0; i < 4; ++i) {
      void* const block = arena->allocate(size, streams[i % 2]);
      late.enqueue(block, size, streams[i % 2]);
      arena->deallocate(block, size, streams[i / 2]);
    }
    CHECK(host_waits() == 0);
  });
}

TEST_CASE("two threads' own default streams are two streams") {
  on_both_drivers([] {
    const arena_ptr arena = make_arena(backend::gpu, size);
    void* block = nullptr;
    on_new_thread([&] {
      enter_gpu(0);
      block = arena->allocate(size, per_thread_stream());
      late_store().enqueue(block, size, per_thread_stream());
      arena->deallocate(block, size, per_thread_stream());
    });
    check_is_reused_in_order(*arena, block, per_thread_stream());
  });
}

TEST_CASE("a stream may be destroyed with work queued on its blocks") {
  on_both_drivers([] {
    const arena_ptr arena = make_arena(backend::gpu, size);
    const stream next;
    for (const bool freed_first : {true, false}) {
      auto gone = std::make_unique<stream>();
      void* const block = arena->allocate(size, *gone);
      late_store().enqueue(block, size, *gone);
      if (freed_first) arena->deallocate(block, size, *gone);
      gone.reset();
      if (!freed_first) arena->deallocate(block, size);
      check_is_reused_in_order(*arena, block, next);
    }
  });
}

TEST_CASE("after retire, a handle counts as a new stream") {
  on_both_drivers([] {
    const arena_ptr arena = make_arena(backend::gpu, size);
    const stream old;
    const stream same_handle;
    // The stand-in never gives a handle twice, so `old` does the work of its earlier holder.
    void* const block = arena->allocate(size, same_handle);
    late_store().enqueue(block, size, old);
    arena->retire(same_handle);
    arena->deallocate(block, size);
    check_is_reused_in_order(*arena, block, same_handle);
  });
}

TEST_CASE("memory is moved, trimmed or given back only after the work on it") {
  on_both_drivers([] {
    const late_store late;
    const stream own;
    const stream other;
    for (CUstream user : {CUstream{own}, CUstream{other}}) {
      arena_ptr arena = make_arena(backend::gpu, 3 * size);
      const auto use_and_free = [&](void* block, std::size_t bytes) {
        late.enqueue(block, bytes, user);
        arena->deallocate(block, bytes, user);
      };
      void* const first = arena->allocate(size, own);
      void* const kept = arena->allocate(size, own);
      use_and_free(first, size);
      void* const moved = arena->allocate(2 * size, own);
      CHECK(arena->stats().moved == size);
      use_and_free(moved, 2 * size);
      CHECK(arena->trim() == 2 * size);
      late.enqueue(kept, size, user);
      arena.reset();
      CHECK(cu().cuCtxSynchronize() == CUDA_SUCCESS);
    }
  });
}

TEST_CASE("a stream of another GPU gets no block, but may use one") {
  on_gpu("count=2", [] {
    const arena_ptr arena = make_arena(backend::gpu, size);
    enter_gpu(1);
    const stream foreign;
    CHECK_THAT(message_of<reins::invalid_request>([&] { arena->allocate(size, foreign); }),
               containing("not of the primary context of GPU 0"));
    void* const block = arena->allocate(size);
    late_store().enqueue(block, size, foreign);
    arena->deallocate(block, size, foreign);

    enter_gpu(0);
    REQUIRE(arena->allocate(size) == block);
    fill(block, size, 1, nullptr);
    must(cu().cuStreamSynchronize(foreign));
    CHECK(word_at(block) == 1);
  });
}

TEST_CASE("used_on refuses what is not the start of a live block") {
  on_gpu([] {
    const arena_ptr arena = make_arena(backend::pinned, size);
    char* const block = static_cast<char*>(arena->allocate(1000));
    CHECK_THROWS_AS(arena->used_on(block + 256, nullptr), reins::invalid_request);
    arena->deallocate(block, 1000);
    CHECK_THROWS_AS(arena->used_on(block, nullptr), reins::invalid_request);
  });
}

TEST_CASE("pinned memory grows around a queued copy, and waits for it only at the limit") {
  on_both_drivers([] {
    const arena_ptr arena = make_arena(backend::pinned, 2 * size);
    const stream on;
    unsigned copied[3] = {};
    for (unsigned i = 0; i < 3; ++i) {
      CHECK(host_waits() == 0);
      void* const block = arena->allocate(size);
      *static_cast<unsigned*>(block) = i + 1;
      read_late(block, copied[i], on);
      arena->deallocate(block, size, on);
    }
    must(cu().cuCtxSynchronize());
    CHECK((copied[0] == 1 && copied[1] == 2 && copied[2] == 3));
  });
}

TEST_CASE("pinned memory whose copy has ended is used again") {
  on_gpu([] {
    const arena_ptr arena = make_arena(backend::pinned, 100 * size);
    const stream on;
    for (int i = 0; i < 20; ++i) {
      void* const block = arena->allocate(size);
      fill(block, 4, 1, on);
      // Also if the event that would tell could not be made.
      if (i % 2 == 1) set("fail.cuEventCreate=999@1");
      arena->deallocate(block, size, on);
      must(cu().cuCtxSynchronize());
    }
    CHECK(live("pinned") <= 2);
  });
}

TEST_CASE("pinned memory outlasts a copy on any GPU's stream, its default ones too") {
  on_gpu("count=2", [] {
    const arena_ptr arena = make_arena(backend::pinned, size);
    enter_gpu(1);
    const stream created;
    for (CUstream on : {CUstream{created}, CUstream{}, per_thread_stream()}) {
      unsigned copied = 0;
      void* const block = arena->allocate(size);
      *static_cast<unsigned*>(block) = 1;
      read_late(block, copied, on);
      arena->deallocate(block, size, on);
      REQUIRE(arena->allocate(size) == block);
      *static_cast<unsigned*>(block) = 2;
      arena->deallocate(block, size);
      must(cu().cuCtxSynchronize());
      CHECK(copied == 1);
    }
  });
}

TEST_CASE("a thread with no context can use an arena, and is left with none") {
  on_gpu([] {
    const stream on;
    for (const backend kind : {backend::gpu, backend::pinned}) {
      on_new_thread([&] {
        arena_ptr arena = make_arena(kind, size);
        arena->deallocate(arena->allocate(size, on), size, nullptr);
        arena->deallocate(arena->allocate(size), size, on);
        CHECK(arena->trim() == size);
        arena.reset();
        CUcontext current = nullptr;
        must(cu().cuCtxGetCurrent(&current));
        CHECK(current == nullptr);
      });
    }
  });
}
