#include "replay.hpp"

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <thread>

namespace bench {

replay::replay(const std::string& file, CUstream_st* (*make_stream)())
    : operations_(std::filesystem::file_size(file) / sizeof(operation)) {
  std::ifstream in(file, std::ios::binary);
  in.read(reinterpret_cast<char*>(operations_.data()),
          static_cast<std::streamsize>(size() * sizeof(operation)));
  if (!in) throw std::runtime_error("cannot read " + file);
  for (const operation& each : operations_) {
    while (streams_.size() <= each.stream) streams_.push_back(make_stream());
    if (blocks_.size() <= each.slot) blocks_.resize(std::size_t{each.slot} + 1);
  }
}

bool replay::run(contender& allocator, std::size_t from, std::size_t to) {
  if (from > to || to > size()) throw std::out_of_range("the trace has no such operations");
  for (std::size_t at = from; at < to; ++at) {
    const operation& each = operations_[at];
    void*& block = blocks_[each.slot];
    if (each.frees) {
      allocator.deallocate(block, each.bytes, streams_[each.stream], each.crosses);
    } else if (block = allocator.allocate(each.bytes, streams_[each.stream]); block == nullptr) {
      reached_ = at;
      return false;
    }
  }
  reached_ = to;
  return true;
}

void replay::drain(contender& allocator) {
  std::vector<bool> settled(blocks_.size());
  while (reached_ > 0) {
    const operation& each = operations_[--reached_];
    if (!settled[each.slot] && !each.frees) {
      allocator.deallocate(blocks_[each.slot], each.bytes, streams_[each.stream], false);
    }
    settled[each.slot] = true;
  }
}

void leave_single_threaded_mode() {
  std::thread([] {}).join();
}

}  // namespace bench
