#include "support/any_arena.hpp"

#include <cstdint>
#include <new>
#include <stdexcept>
#include <utility>

#include <reins/memory/arena.hpp>
#include <reins/memory/cuda_memory.hpp>
#include <reins/memory/host_memory.hpp>
#include <reins/memory/pinned_memory.hpp>

namespace support {
namespace {

std::size_t own_bytes = 0;

/// A user's back end. Its chunks come from the heap, so a sanitizer watches their bounds.
struct own_memory {
  [[nodiscard]] static std::string name() { return "the test's heap"; }
  [[nodiscard]] static std::uint64_t total() { return 1U << 30U; }

  static void* take(std::size_t bytes) {
    own_bytes += bytes;
    return ::operator new(bytes, std::align_val_t{64});
  }

  static void give_back(void* chunk, std::size_t bytes) {
    own_bytes -= bytes;
    ::operator delete(chunk, std::align_val_t{64});
  }
};

template <class Arena>
class wrapped final : public any_arena {
 public:
  template <class Backend>
  wrapped(Backend memory, const reins::memory_limit& limit) : arena_(memory, limit) {}

  void* allocate(std::size_t bytes, [[maybe_unused]] CUstream_st* stream) override {
    if constexpr (!Arena::on_host) {
      if (stream != nullptr) return arena_.allocate(bytes, stream);
    }
    return arena_.allocate(bytes);
  }

  void* allocate_aligned(std::size_t bytes, std::size_t alignment,
                         [[maybe_unused]] CUstream_st* stream) override {
    if constexpr (!Arena::on_host) {
      if (stream != nullptr) return arena_.allocate(bytes, reins::alignment{alignment}, stream);
    }
    return arena_.allocate(bytes, reins::alignment{alignment});
  }

  void deallocate(void* block, std::size_t bytes) override { arena_.deallocate(block, bytes); }

  void deallocate(void* block, std::size_t bytes, CUstream_st* stream) override {
    with_streams([&](auto& arena) { arena.deallocate(block, bytes, stream); });
  }

  void used_on(const void* block, CUstream_st* stream) override {
    with_streams([&](auto& arena) { arena.used_on(block, stream); });
  }

  void retire(CUstream_st* stream) override {
    with_streams([&](auto& arena) { arena.retire(stream); });
  }

  reins::graph_memory capture(const std::function<void()>& record) override {
    reins::graph_memory kept;
    with_streams([&](auto& arena) { kept = arena.capture(record); });
    return kept;
  }

  void on_out_of_memory(hook given) override {
    if (!given) return arena_.on_out_of_memory(nullptr);
    arena_.on_out_of_memory(std::move(given));
  }

  std::size_t trim(std::size_t keep) override { return arena_.trim(keep); }
  void reset_peaks() override { arena_.reset_peaks(); }
  [[nodiscard]] bool owns(const void* block) const override { return arena_.owns(block); }
  [[nodiscard]] reins::arena_stats stats() const override { return arena_.stats(); }
  [[nodiscard]] reins::report report() const override { return arena_.report(); }

 private:
  template <class Call>
  void with_streams([[maybe_unused]] Call call) {
    if constexpr (Arena::stream_ordered) {
      call(arena_);
    } else {
      throw std::logic_error("this back end knows of no streams");
    }
  }

  Arena arena_;
};

template <class Locking = reins::thread_safe, class Backend>
arena_ptr wrap(Backend memory, growth grows, const reins::memory_limit& limit) {
  if (grows == growth::on_demand) {
    return std::make_unique<wrapped<reins::arena<Backend, reins::on_demand, Locking>>>(memory,
                                                                                       limit);
  }
  return std::make_unique<wrapped<reins::arena<Backend, reins::preallocate, Locking>>>(memory,
                                                                                       limit);
}

}  // namespace

arena_ptr make_arena(backend kind, growth grows, const reins::memory_limit& limit, int gpu) {
  if (kind == backend::host) return wrap(reins::host_memory{}, grows, limit);
  if (kind == backend::own) return wrap(own_memory{}, grows, limit);
  if (kind == backend::pinned) return wrap(reins::pinned_memory{gpu}, grows, limit);
  if (kind == backend::gpu) return wrap(reins::cuda_memory{gpu}, grows, limit);
  return wrap<reins::single_thread>(reins::host_memory{}, grows, limit);
}

std::size_t own_backend_bytes() { return own_bytes; }

}  // namespace support
