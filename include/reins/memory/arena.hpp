// An allocator that never holds more than its limit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <type_traits>
#include <utility>

#include "../core/report.hpp"
#include "../detail/arena/arena_impl.hpp"
#include "../detail/arena/out_of_memory_hook.hpp"
#include "../detail/os/bits.hpp"
#include "../detail/os/native_thread.hpp"
#include "custom_memory.hpp"
#include "graph_memory.hpp"
#include "limit.hpp"
#include "options.hpp"
#include "stats.hpp"

REINS_NAMESPACE_BEGIN

/// `Backend` is host_memory, pinned_memory, cuda_memory or your own (see custom_memory.hpp).
/// `Growth` is on_demand or preallocate, and `Locking` is thread_safe or single_thread.
///
/// Its end waits for the GPU's work, and gives back all memory, that of live blocks too. A call
/// that needs the driver throws gpu_error if that fails, and leaves the arena usable.
template <class Backend, class Growth = on_demand, class Locking = thread_safe>
class arena {
  static_assert(
      detail::is_backend<Backend>,
      "reins: an arena's back end is host_memory, pinned_memory, cuda_memory, or a value "
      "with name(), total(), take() and give_back(). See reins/memory/custom_memory.hpp.");
  static_assert(std::is_same_v<Growth, on_demand> || std::is_same_v<Growth, preallocate>,
                "reins: an arena's growth is on_demand or preallocate");
  using traits = detail::backend_traits<Backend>;

 public:
  /// Whether the host may read and write the blocks.
  static constexpr bool on_host = traits::user == detail::first_user::host;
  /// Whether blocks can be freed on a stream. Those of a GPU are also allocated on one.
  static constexpr bool stream_ordered = traits::stream_ordered;
  /// Every block has at least this alignment, and its size is rounded up to it.
  static constexpr std::size_t least_alignment = traits::quantum;

  /// Throws invalid_request for a limit under one granule, and out_of_memory if preallocate cannot
  /// have it all. Under on_demand, a limit above the total is the total.
  explicit arena(Backend backend = {}, const memory_limit& limit = {})
      : engine_(traits::open(std::move(backend)), limit, traits::user,
                std::is_same_v<Growth, preallocate>) {}

  arena(const arena&) = delete;
  arena& operator=(const arena&) = delete;
  ~arena() = default;

  /// Never null, even for 0 bytes. Throws out_of_memory. On a GPU it is for the default stream.
  [[nodiscard]] void* allocate(std::size_t bytes) { return allocate_on(bytes, 1, nullptr); }

  [[nodiscard]] void* allocate(std::size_t bytes, alignment aligned) {
    return allocate_on(bytes, aligned.bytes(), nullptr);
  }

  /// For work that is queued on `stream` from now on, or that is ordered after it.
  [[nodiscard]] void* allocate(std::size_t bytes, CUstream_st* stream) {
    static_assert(!on_host, "reins: only a GPU's memory is allocated on a stream");
    return allocate_on(bytes, 1, stream);
  }

  [[nodiscard]] void* allocate(std::size_t bytes, alignment aligned, CUstream_st* stream) {
    static_assert(!on_host, "reins: only a GPU's memory is allocated on a stream");
    return allocate_on(bytes, aligned.bytes(), stream);
  }

  /// Work that is queued on the stream it was allocated for may still use it. Null is ignored.
  ///
  /// A double or foreign free, or a wrong size, aborts with a message. Under NDEBUG the first two
  /// are ignored and counted, and the size is not needed.
  void deallocate(void* block, std::size_t bytes) noexcept {
    give_back(block, bytes, false, nullptr);
  }

  void deallocate(void* block) noexcept { give_back(block, detail::any_size, false, nullptr); }

  /// Work that is queued on `stream` may still use it too. If that stream is being captured outside
  /// capture(), and is not the block's own, the block is never used again.
  void deallocate(void* block, std::size_t bytes, CUstream_st* stream) noexcept {
    static_assert(stream_ordered, "reins: only cuda_memory and pinned_memory know of streams");
    give_back(block, bytes, true, stream);
  }

  /// The work that is queued on `stream` so far uses `block`, which is not reused before that ends.
  void used_on(const void* block, CUstream_st* stream) {
    static_assert(stream_ordered, "reins: only cuda_memory and pinned_memory know of streams");
    const std::scoped_lock<Locking> guard(lock_);
    engine_.hold_for(block, stream);
  }

  /// Call it when destroying a stream that still has work, since a new one may get its handle.
  void retire(CUstream_st* stream) noexcept {
    static_assert(stream_ordered, "reins: only cuda_memory and pinned_memory know of streams");
    const std::scoped_lock<Locking> guard(lock_);
    engine_.lanes().retire(stream);
  }

  /// Waits for the GPU, and then calls `record()`, which begins and ends the capture of a CUDA
  /// graph. Every block that is allocated, freed or named in used_on() meanwhile, by any thread,
  /// is kept for that graph.
  template <class Record>
  [[nodiscard]] graph_memory capture(Record&& record) {
    static_assert(stream_ordered, "reins: only cuda_memory and pinned_memory know of streams");
    graph_memory kept(this, locked([](auto& engine) { return engine.lanes().begin_capture(); }),
                      [](void* self, std::uint32_t graph) noexcept {
                        static_cast<arena*>(self)->locked(
                            [graph](auto& engine) { engine.lanes().release_graph(graph); });
                      });
    struct closer {
      arena& owner;
      ~closer() {
        owner.locked([](auto& engine) { engine.lanes().end_capture(); });
      }
    } const close_at_exit{*this};
    std::forward<Record>(record)();
    return kept;
  }

  /// Gives back free memory until at most `keep` bytes are reserved, and returns how much that was.
  /// It waits for the GPU first. Under preallocate, or during a capture, it does nothing.
  std::size_t trim(std::size_t keep = 0) {
    return locked([keep](auto& engine) { return engine.trim(keep); });
  }

  /// `hook(const out_of_memory&)` runs on the thread that failed, with the arena unlocked. If it
  /// returns true the allocation is tried again, until twice in a row nothing has been freed here.
  /// Null removes it.
  template <class Hook>
  void on_out_of_memory(Hook hook) {
    detail::out_of_memory_hook replaced(std::move(hook));
    const std::scoped_lock<Locking> guard(lock_);
    std::swap(hook_, replaced);
  }

  /// Whether `block` is the start of one of its live blocks.
  [[nodiscard]] bool owns(const void* block) const {
    return locked([block](auto& engine) { return engine.owns(block); });
  }

  [[nodiscard]] arena_stats stats() const {
    return locked([](auto& engine) { return engine.stats(); });
  }

  void reset_peaks() {
    locked([](auto& engine) { engine.reset_peaks(); });
  }

  /// Which guarantees hold: for its own bytes, for the whole process, and for free memory.
  [[nodiscard]] reins::report report() const {
    return locked([](auto& engine) { return engine.describe(); });
  }

 private:
  template <class Work>
  auto locked(Work work) const {
    const std::scoped_lock<Locking> guard(lock_);
    return work(engine_);
  }

  static detail::stream_key key_for(CUstream_st* stream) {
    return on_host ? detail::host_key : detail::key_of(stream);
  }

  void* allocate_on(std::size_t bytes, std::size_t aligned, CUstream_st* stream) {
    if (aligned <= least_alignment) {
      const std::scoped_lock<Locking> guard(lock_);
      if (void* const block = engine_.try_allocate(bytes, key_for(stream))) return block;
    }
    return allocate_slowly(bytes, aligned, stream);
  }

  REINS_COLD void* allocate_slowly(std::size_t bytes, std::size_t aligned, CUstream_st* stream) {
    for (detail::retry_count retries;;) {
      std::unique_lock<Locking> guard(lock_);
      if (void* const block = engine_.allocate(bytes, aligned, key_for(stream), stream))
        return block;
      const out_of_memory error = engine_.failure(bytes);
      const detail::out_of_memory_hook hook = hook_;
      guard.unlock();
      if (!retries.allows_another(error.stats()) || !hook.run(error)) throw out_of_memory(error);
    }
  }

  void give_back(void* block, std::size_t bytes, bool named, CUstream_st* stream) noexcept {
    if (block == nullptr) return;
    if (detail::other_threads_were_ended()) return;  // One may have held the lock.
    const std::scoped_lock<Locking> guard(lock_);
    [[maybe_unused]] const detail::free_result result =
        engine_.deallocate(block, bytes, named, stream);
#ifndef NDEBUG
    if (result == detail::free_result::done) return;
    std::fprintf(stderr, "reins: deallocate(%p): %s\n", block,
                 result == detail::free_result::not_live
                     ? "it is freed already, or is not the start of one of this arena's blocks"
                     : "the size is not the one that was allocated");
    std::abort();
#endif
  }

  mutable Locking lock_;
  mutable detail::engine<traits::quantum> engine_;
  detail::out_of_memory_hook hook_;
};

REINS_NAMESPACE_END
