// Backs a heap with separate chunks, for back ends that cannot map memory. Each chunk is one region
// of the heap, and can be released only when all of it is free.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "backing.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class chunk_backing final : public backing {
 public:
  /// The back end must align each chunk to `least_alignment`.
  chunk_backing(const arena_parts& parts, std::size_t least_alignment)
      : parts_(parts), granule_(parts.budget.granule()), least_alignment_(least_alignment) {}

  ~chunk_backing() override {
    for (const chunk& each : chunks_) {
      try_twice([&] { parts_.backend.free_chunk(each.start, each.size); });
    }
  }

  [[nodiscard]] std::size_t reserved() const override { return reserved_; }
  [[nodiscard]] std::size_t bookkeeping_bytes() const override {
    return chunks_.capacity() * sizeof(chunk);
  }

  /// Whether a block of `size` should go in `hole`. A small block would keep a large free chunk
  /// from being released, so it gets a chunk of its own while the limit allows.
  [[nodiscard]] bool is_good_fit(const block& hole, std::size_t size) const {
    return parts_.preallocated || !hole.is_whole_region() || hole.size <= granule_ ||
           size >= hole.size / 2;
  }

  [[nodiscard]] bool preallocate(stream_free_list& list, std::size_t bytes) override {
    return add_chunk(list, bytes) != 0;
  }

  [[nodiscard]] placement grow(stream_free_list& list, const block_request& request,
                               bool may_wait) override {
    last_shortage = shortage::limit;
    if (!parts_.preallocated) {
      const std::size_t size = round_up(request.size + request.slack, granule_);
      const std::size_t room = parts_.budget.room(reserved_);
      block_id id = size <= room ? add_chunk(list, size) : 0;
      const std::size_t releasable = id == 0 && may_wait ? free_chunk_bytes(list) : 0;
      if (releasable > 0 && size <= room + releasable) {
        parts_.lists.synchronize(list, request.stream);
        // If the device refused, there is no telling how much it needs, so release all free chunks.
        trim(list, size <= room ? 0 : reserved_ + room - size);
        if (size <= parts_.budget.room(reserved_)) id = add_chunk(list, size);
      }
      if (id != 0) return {id, round_up(parts_.heap[id].address, request.alignment)};
    }
    return may_wait ? find_backed(list, request) : placement{};
  }

  /// Picks from the smallest size bin that fits, and ignores is_good_fit().
  [[nodiscard]] placement find_backed(const stream_free_list& list,
                                      const block_request& request) const override {
    placement found;
    parts_.heap.for_each_free(list, request.size, [&](block_id id) {
      const std::uintptr_t address = round_up(parts_.heap[id].address, request.alignment);
      if (address + request.size <= parts_.heap[id].end()) found = {id, address};
      return true;
    });
    return found;
  }

  void trim(stream_free_list& list, std::size_t keep) override {
    parts_.heap.for_each_free(list, granule_, [&](block_id id) {
      if (reserved_ > keep && parts_.heap[id].is_whole_region()) remove_chunk(list, id);
      return reserved_ > keep;
    });
  }

 private:
  struct chunk {
    void* start;
    std::size_t size;
  };

  /// Returns the free block that spans the new chunk, or 0 if the device ran out.
  block_id add_chunk(stream_free_list& list, std::size_t size) {
    // The bookkeeping is allocated first, so that a std::bad_alloc cannot leak the chunk.
    if (chunks_.size() == chunks_.capacity()) chunks_.reserve(2 * chunks_.size() + 1);
    parts_.heap.prepare();
    void* const start = parts_.backend.allocate_chunk(size);
    if (start == nullptr) {
      last_shortage = shortage::device;
      return 0;
    }
    if (address_of(start) % least_alignment_ != 0) {
      parts_.backend.free_chunk(start, size);
      throw invalid_request("the back end of " + parts_.backend.name() +
                            " must align its chunks to " + std::to_string(least_alignment_) +
                            " bytes");
    }
    chunks_.push_back({start, size});
    reserved_ += size;
    update_peak();
    return parts_.heap.add_region(list, address_of(start), size);
  }

  void remove_chunk(stream_free_list& list, block_id id) {
    const auto found = std::find_if(chunks_.begin(), chunks_.end(), [&](const chunk& each) {
      return address_of(each.start) == parts_.heap[id].address;
    });
    parts_.backend.free_chunk(found->start, found->size);
    reserved_ -= found->size;
    chunks_.erase(found);
    parts_.heap.remove_region(list, id);
  }

  [[nodiscard]] std::size_t free_chunk_bytes(const stream_free_list& list) const {
    std::size_t bytes = 0;
    parts_.heap.for_each_free(list, granule_, [&](block_id id) {
      if (parts_.heap[id].is_whole_region()) bytes += parts_.heap[id].size;
      return true;
    });
    return bytes;
  }

  arena_parts parts_;
  std::size_t granule_;
  std::size_t least_alignment_;
  std::vector<chunk> chunks_;
  std::size_t reserved_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
