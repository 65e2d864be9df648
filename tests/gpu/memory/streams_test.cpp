// Blocks that pass between streams, or between a stream and the host.
#include <memory>
#include <vector>

#include "gpu/memory/driver_side.hpp"
#include "support/any_arena.hpp"

using namespace support;

namespace {

constexpr std::size_t piece = 4 * mib;

/// Takes `block` again for `on`, and sees that no earlier store lands after a new one.
void check_is_reused_in_order(any_arena& arena, void* block, CUstream on) {
  REQUIRE(arena.allocate(piece, on) == block);
  fill(block, piece, 1, on);
  CHECK(word_at(block) == 1);
  arena.deallocate(block, piece);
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
    const arena_ptr arena = make_arena(backend::gpu, piece);
    for (CUstream from : streams) {
      for (CUstream to : streams) {
        void* const block = arena->allocate(piece, from);
        late.enqueue(block, piece, from);
        arena->deallocate(block, piece, from);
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
    const arena_ptr arena = make_arena(backend::gpu, piece);
    void* const block = arena->allocate(piece, own);
    late.enqueue(block, piece, other);
    arena->deallocate(block, piece, other);
    check_is_reused_in_order(*arena, block, own);

    REQUIRE(arena->allocate(piece, own) == block);
    late.enqueue(block, piece, other);
    arena->used_on(block, other);
    arena->deallocate(block, piece);
    check_is_reused_in_order(*arena, block, own);

    // Its own stream's work counts too, when a third takes it.
    REQUIRE(arena->allocate(piece, own) == block);
    late.enqueue(block, piece, own);
    arena->deallocate(block, piece, other);
    check_is_reused_in_order(*arena, block, nullptr);
  });
}

TEST_CASE("a block that a second stream took over unused reaches a third in order") {
  on_both_drivers([] {
    const stream streams[3];
    const arena_ptr arena = make_arena(backend::gpu, 4 * piece);
    void* const block = arena->allocate(piece, streams[0]);
    arena->allocate(piece, streams[0]);
    late_store().enqueue(block, piece, streams[0]);
    arena->deallocate(block, piece);
    arena->allocate(2 * piece, streams[1]);
    check_is_reused_in_order(*arena, block, streams[2]);
  });
}

TEST_CASE("passing a block between streams does not make the host wait") {
  on_gpu([] {
    const late_store late;
    const stream streams[2];
    const arena_ptr arena = make_arena(backend::gpu, piece);
    for (int i = 0; i < 4; ++i) {
      void* const block = arena->allocate(piece, streams[i % 2]);
      late.enqueue(block, piece, streams[i % 2]);
      arena->deallocate(block, piece, streams[i / 2]);
    }
    CHECK(host_waits() == 0);
  });
}

TEST_CASE("two threads' own default streams are two streams") {
  on_both_drivers([] {
    const arena_ptr arena = make_arena(backend::gpu, piece);
    void* block = nullptr;
    on_new_thread([&] {
      enter_gpu(0);
      block = arena->allocate(piece, per_thread_stream());
      late_store().enqueue(block, piece, per_thread_stream());
      arena->deallocate(block, piece, per_thread_stream());
    });
    check_is_reused_in_order(*arena, block, per_thread_stream());
  });
}

TEST_CASE("a stream may be destroyed with work queued on its blocks") {
  on_both_drivers([] {
    const arena_ptr arena = make_arena(backend::gpu, piece);
    const stream next;
    for (const bool freed_first : {true, false}) {
      auto gone = std::make_unique<stream>();
      void* const block = arena->allocate(piece, *gone);
      late_store().enqueue(block, piece, *gone);
      if (freed_first) arena->deallocate(block, piece, *gone);
      gone.reset();
      if (!freed_first) arena->deallocate(block, piece);
      check_is_reused_in_order(*arena, block, next);
    }
  });
}

TEST_CASE("after retire, a handle counts as a new stream") {
  on_both_drivers([] {
    const arena_ptr arena = make_arena(backend::gpu, piece);
    const stream old;
    const stream same_handle;
    // The stand-in never gives a handle twice, so `old` does the work of its earlier holder.
    void* const block = arena->allocate(piece, same_handle);
    late_store().enqueue(block, piece, old);
    arena->retire(same_handle);
    arena->deallocate(block, piece);
    check_is_reused_in_order(*arena, block, same_handle);
  });
}

TEST_CASE("memory is moved, trimmed or given back only after the work on it") {
  on_both_drivers([] {
    const late_store late;
    const stream own;
    const stream other;
    for (CUstream user : {CUstream{own}, CUstream{other}}) {
      arena_ptr arena = make_arena(backend::gpu, 3 * piece);
      const auto use_and_free = [&](void* block, std::size_t bytes) {
        late.enqueue(block, bytes, user);
        arena->deallocate(block, bytes, user);
      };
      void* const first = arena->allocate(piece, own);
      void* const kept = arena->allocate(piece, own);
      use_and_free(first, piece);
      void* const moved = arena->allocate(2 * piece, own);
      CHECK(arena->stats().moved == piece);
      use_and_free(moved, 2 * piece);
      CHECK(arena->trim() == 2 * piece);
      late.enqueue(kept, piece, user);
      arena.reset();
      CHECK(cu().cuCtxSynchronize() == CUDA_SUCCESS);
    }
  });
}

TEST_CASE("a stream of another GPU gets no block, but may use one") {
  on_gpu("count=2", [] {
    const arena_ptr arena = make_arena(backend::gpu, piece);
    enter_gpu(1);
    const stream foreign;
    CHECK_THAT(message_of<reins::invalid_request>([&] { arena->allocate(piece, foreign); }),
               containing("not of the primary context of GPU 0"));
    void* const block = arena->allocate(piece);
    late_store().enqueue(block, piece, foreign);
    arena->deallocate(block, piece, foreign);

    enter_gpu(0);
    REQUIRE(arena->allocate(piece) == block);
    fill(block, piece, 1, nullptr);
    must(cu().cuStreamSynchronize(foreign));
    CHECK(word_at(block) == 1);
  });
}

TEST_CASE("used_on refuses what is not the start of a live block") {
  on_gpu([] {
    const arena_ptr arena = make_arena(backend::pinned, piece);
    char* const block = static_cast<char*>(arena->allocate(1000));
    CHECK_THROWS_AS(arena->used_on(block + 256, nullptr), reins::invalid_request);
    arena->deallocate(block, 1000);
    CHECK_THROWS_AS(arena->used_on(block, nullptr), reins::invalid_request);
  });
}

TEST_CASE("pinned memory grows around a queued copy, and waits for it only at the limit") {
  on_both_drivers([] {
    const arena_ptr arena = make_arena(backend::pinned, 2 * piece);
    const stream on;
    unsigned copied[3] = {};
    for (unsigned i = 0; i < 3; ++i) {
      CHECK(host_waits() == 0);
      void* const block = arena->allocate(piece);
      *static_cast<unsigned*>(block) = i + 1;
      read_late(block, copied[i], on);
      arena->deallocate(block, piece, on);
    }
    must(cu().cuCtxSynchronize());
    CHECK((copied[0] == 1 && copied[1] == 2 && copied[2] == 3));
  });
}

TEST_CASE("pinned memory whose copy has ended is used again") {
  on_gpu([] {
    const arena_ptr arena = make_arena(backend::pinned, 100 * piece);
    const stream on;
    for (int i = 0; i < 20; ++i) {
      void* const block = arena->allocate(piece);
      fill(block, 4, 1, on);
      // Also if the event that would tell could not be made.
      if (i % 2 == 1) set("fail.cuEventCreate=999@1");
      arena->deallocate(block, piece, on);
      must(cu().cuCtxSynchronize());
    }
    CHECK(live("pinned") <= 2);
  });
}

TEST_CASE("pinned memory outlasts a copy on any GPU's stream, its default ones too") {
  on_gpu("count=2", [] {
    const arena_ptr arena = make_arena(backend::pinned, piece);
    enter_gpu(1);
    const stream created;
    for (CUstream on : {CUstream{created}, CUstream{}, per_thread_stream()}) {
      unsigned copied = 0;
      void* const block = arena->allocate(piece);
      *static_cast<unsigned*>(block) = 1;
      read_late(block, copied, on);
      arena->deallocate(block, piece, on);
      REQUIRE(arena->allocate(piece) == block);
      *static_cast<unsigned*>(block) = 2;
      arena->deallocate(block, piece);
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
        arena_ptr arena = make_arena(kind, piece);
        arena->deallocate(arena->allocate(piece, on), piece, nullptr);
        arena->deallocate(arena->allocate(piece), piece, on);
        CHECK(arena->trim() == piece);
        arena.reset();
        CUcontext current = nullptr;
        must(cu().cuCtxGetCurrent(&current));
        CHECK(current == nullptr);
      });
    }
  });
}
