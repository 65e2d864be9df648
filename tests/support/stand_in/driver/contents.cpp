#include "stand_in/driver/contents.hpp"

#include <algorithm>
#include <cstring>

namespace stand_in {

run run::repeating(std::uint32_t pattern, std::size_t size) {
  run result;
  result.size_ = size;
  result.pattern_ = pattern;
  return result;
}

run run::copy_of(const unsigned char* first, std::size_t size) {
  const auto copy = std::make_shared<std::vector<unsigned char>>(first, first + size);
  run result;
  result.size_ = size;
  result.literal_ = {copy, copy->data()};
  return result;
}

run run::part(std::size_t offset, std::size_t size) const {
  const std::uint64_t twice = std::uint64_t{pattern_} << 32 | pattern_;
  run result = repeating(static_cast<std::uint32_t>(twice >> (8 * (offset % 4))), size);
  if (literal_) result.literal_ = {literal_, literal_.get() + offset};
  return result;
}

void run::copy_to(unsigned char* target) const {
  if (literal_) {
    std::memcpy(target, literal_.get(), size_);
    return;
  }
  std::size_t done = std::min<std::size_t>(size_, 4);
  for (std::size_t i = 0; i < done; ++i) {
    target[i] = static_cast<unsigned char>(pattern_ >> (8 * i));
  }
  for (; done < size_; done *= 2) std::memcpy(target + done, target, std::min(done, size_ - done));
}

contents::contents(std::size_t size) { runs_[0] = run::repeating(0x01010101U * fresh_byte, size); }

void contents::read(std::size_t offset, std::size_t size, std::vector<run>& result) const {
  for (auto at = std::prev(runs_.upper_bound(offset)); size > 0; ++at) {
    const std::size_t skipped = offset - at->first;
    const std::size_t taken = std::min(size, at->second.size() - skipped);
    result.push_back(at->second.part(skipped, taken));
    offset += taken;
    size -= taken;
  }
}

void contents::write(std::size_t offset, const run& bytes) {
  const std::size_t end = offset + bytes.size();
  split_at(offset);
  split_at(end);
  runs_.erase(runs_.upper_bound(offset), runs_.lower_bound(end));
  runs_[offset] = bytes;
}

void contents::split_at(std::size_t offset) {
  auto& [start, whole] = *std::prev(runs_.upper_bound(offset));
  const std::size_t head = offset - start;
  if (head == 0 || head == whole.size()) return;
  runs_[offset] = whole.part(head, whole.size() - head);
  whole = whole.part(0, head);
}

}  // namespace stand_in
