// Memory as separate chunks, where it cannot be mapped. Only a wholly free chunk can be given back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "backing.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class chunk_store final : public store {
 public:
  /// With `fixed`, it holds the one chunk that fill() took. Chunks start at multiples of `quantum`.
  chunk_store(const arena_parts& parts, bool fixed, std::size_t quantum)
      : parts_(parts), granule_(parts.allowed.granule()), quantum_(quantum), fixed_(fixed) {}

  ~chunk_store() override {
    for (const chunk& each : chunks_) {
      try_twice([&] { parts_.source.give_back(each.start, each.size); });
    }
  }

  [[nodiscard]] std::size_t held() const override { return held_; }
  [[nodiscard]] std::size_t footprint() const override {
    return chunks_.capacity() * sizeof(chunk);
  }

  /// A small block would pin a large free chunk, so it gets its own while there is room.
  [[nodiscard]] bool suits(const block& hole, std::size_t size) const {
    return fixed_ || !hole.is_whole_region() || hole.size <= granule_ || size >= hole.size / 2;
  }

  [[nodiscard]] bool fill(lane& lane, std::size_t bytes) override { return add(lane, bytes) != 0; }

  [[nodiscard]] placement grow(lane& lane, const block_request& request, bool may_wait) override {
    shortage = shortage::limit;
    if (!fixed_) {
      const std::size_t size = round_up(request.size + request.slack, granule_);
      const std::size_t room = parts_.allowed.room(held_);
      block_id id = size <= room ? add(lane, size) : 0;
      const std::size_t idle = id == 0 && may_wait ? idle_bytes(lane) : 0;
      if (idle > 0 && size <= room + idle) {
        parts_.lanes.finish(lane, request.stream);
        // If the device refused, nothing tells how much would be enough.
        trim(lane, size <= room ? 0 : held_ + room - size);
        if (size <= parts_.allowed.room(held_)) id = add(lane, size);
      }
      if (id != 0) return {id, round_up(parts_.blocks[id].address, request.alignment)};
    }
    return may_wait ? find_held(lane, request) : placement{};
  }

  /// A hole of the smallest class that fits, whatever it pins.
  [[nodiscard]] placement find_held(const lane& lane, const block_request& request) const override {
    placement found;
    parts_.blocks.for_each_free(lane, request.size, [&](block_id id) {
      const std::uintptr_t address = round_up(parts_.blocks[id].address, request.alignment);
      if (address + request.size <= parts_.blocks[id].end()) found = {id, address};
      return true;
    });
    return found;
  }

  void trim(lane& lane, std::size_t keep) override {
    parts_.blocks.for_each_free(lane, granule_, [&](block_id id) {
      if (held_ > keep && parts_.blocks[id].is_whole_region()) remove(lane, id);
      return held_ > keep;
    });
  }

 private:
  struct chunk {
    void* start;
    std::size_t size;
  };

  block_id add(lane& lane, std::size_t size) {
    if (chunks_.size() == chunks_.capacity()) chunks_.reserve(2 * chunks_.size() + 1);
    parts_.blocks.prepare();
    void* const start = parts_.source.take(size);
    if (start == nullptr) {
      shortage = shortage::device;
      return 0;
    }
    if (address_of(start) % quantum_ != 0) {
      parts_.source.give_back(start, size);
      throw invalid_request("the back end of " + parts_.source.name() +
                            " must align its chunks to " + std::to_string(quantum_) + " bytes");
    }
    chunks_.push_back({start, size});
    held_ += size;
    note_peak();
    return parts_.blocks.add_region(lane, address_of(start), size);
  }

  void remove(lane& lane, block_id id) {
    auto found = chunks_.begin();
    while (address_of(found->start) != parts_.blocks[id].address) ++found;
    parts_.source.give_back(found->start, found->size);
    held_ -= found->size;
    chunks_.erase(found);
    parts_.blocks.remove_region(lane, id);
  }

  [[nodiscard]] std::size_t idle_bytes(const lane& lane) const {
    std::size_t bytes = 0;
    parts_.blocks.for_each_free(lane, granule_, [&](block_id id) {
      if (parts_.blocks[id].is_whole_region()) bytes += parts_.blocks[id].size;
      return true;
    });
    return bytes;
  }

  arena_parts parts_;
  std::size_t granule_;
  std::size_t quantum_;
  bool fixed_;
  std::vector<chunk> chunks_;
  std::size_t held_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
