#include "gpu/memory/model.hpp"

#include <array>
#include <iterator>
#include <utility>

namespace support {
namespace {

std::array<std::size_t, 3> sampled_offsets(const tagged_block& block) {
  return {0, block.bytes / 8 * 4, block.bytes - 4};
}

/// Its own samples' words, and each word at which another block can start.
void fill_from_host(const tagged_block& block) {
  auto* const words = static_cast<unsigned*>(block.start);
  for (std::size_t at = 0; at < block.bytes; at += 256) words[at / 4] = block.tag;
  for (const std::size_t at : sampled_offsets(block)) words[at / 4] = block.tag;
}

}  // namespace

model::model(any_arena& arena, backend kind, const work_kernel& kernel, caller call)
    : arena_(arena), kind_(kind), kernel_(kernel), call_(std::move(call)) {
  if (!call_) call_ = [](const std::function<void()>& action) { action(); };
}

std::optional<tagged_block> model::allocate(std::size_t bytes, std::size_t alignment,
                                            named_stream on) {
  std::optional<tagged_block> block = take(bytes, alignment, on.handle);
  if (!block) return block;
  block->stream_id = kind_ == backend::pinned ? -1 : on.id;
  must(cu().cuEventCreate(&block->filled, CU_EVENT_DISABLE_TIMING));
  must(cu().cuEventRecord(block->filled, on.handle));
  return block;
}

void model::read_and_free(const tagged_block& block, named_stream on, telling how,
                          std::chrono::microseconds delay) {
  const bool is_own = on.id == block.stream_id;
  if (!is_own) must(cu().cuStreamWaitEvent(on.handle, block.filled, 0));
  must(cu().cuEventDestroy(block.filled));
  read(block, on.handle, delay);
  forget(block);
  if (how == telling::by_free) {
    return call_([&] { arena_.deallocate(block.start, block.bytes, on.handle); });
  }
  if (!is_own) call_([&] { arena_.used_on(block.start, on.handle); });
  call_([&] { arena_.deallocate(block.start, block.bytes); });
}

void model::use_scratch(std::size_t bytes, CUstream on, std::chrono::microseconds delay) {
  const std::optional<tagged_block> block = take(bytes, 1, on);
  if (!block) return;
  read(*block, on, delay);
  forget(*block);
  call_([&] { arena_.deallocate(block->start, block->bytes, on); });
}

std::string model::verdict() {
  const CUresult code = cu().cuCtxSynchronize();
  expect(code == CUDA_SUCCESS, "work touched memory that was gone: " + std::to_string(code));
  for (const sample& each : samples_) {
    if (each.seen == each.tag) continue;
    expect(false, "block " + std::to_string(each.tag) + " held " + std::to_string(each.seen));
  }
  const reins::arena_stats stats = arena_.stats();
  expect(stats.live == 0 && stats.live_blocks == 0, "the arena counts a block that was freed");
  expect(stats.peak_reserved <= stats.limit, "the arena passed its limit");
  return problem_;
}

std::optional<tagged_block> model::take(std::size_t bytes, std::size_t alignment, CUstream on) {
  tagged_block block{nullptr, (bytes + 3) / 4 * 4};
  const auto allocate = [&] { block.start = arena_.allocate_aligned(block.bytes, alignment, on); };
  if (error_of<reins::out_of_memory>([&] { call_(allocate); })) return std::nullopt;
  {
    const std::scoped_lock lock(mutex_);
    block.tag = ++tags_;
    const CUdeviceptr start = address(block.start);
    const auto next = live_.lower_bound(start);
    expect(start % alignment == 0, "a block is not aligned");
    expect((next == live_.end() || start + block.bytes <= next->first) &&
               (next == live_.begin() || std::prev(next)->first + std::prev(next)->second <= start),
           "two live blocks overlap");
    live_[start] = block.bytes;
  }
  if (kind_ == backend::pinned) {
    fill_from_host(block);
  } else {
    fill(block.start, block.bytes, block.tag, on);
  }
  return block;
}

void model::read(const tagged_block& block, CUstream on, std::chrono::microseconds delay) {
  if (delay.count() > 0) kernel_.enqueue(on, delay);
  const std::scoped_lock lock(mutex_);
  for (const std::size_t at : sampled_offsets(block)) {
    samples_.push_back({block.tag, 0});
    must(cu().cuMemcpyAsync(address(&samples_.back().seen), address(block.start) + at, 4, on));
  }
}

void model::forget(const tagged_block& block) {
  const std::scoped_lock lock(mutex_);
  live_.erase(address(block.start));
}

void model::expect(bool holds, const std::string& otherwise) {
  const std::scoped_lock lock(mutex_);
  if (!holds && problem_.empty()) problem_ = otherwise;
}

}  // namespace support
