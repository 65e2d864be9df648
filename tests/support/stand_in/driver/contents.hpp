// The bytes of device memory. They cost the host what was copied in, whatever the memory's size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace stand_in {

/// Consecutive bytes that never change: literal ones, or a pattern of four that repeats.
class run {
 public:
  /// The pattern's lowest byte comes first.
  static run repeating(std::uint32_t pattern, std::size_t size);
  static run copy_of(const unsigned char* first, std::size_t size);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] run part(std::size_t offset, std::size_t size) const;
  void copy_to(unsigned char* target) const;

 private:
  std::size_t size_ = 0;
  std::uint32_t pattern_ = 0;
  std::shared_ptr<const unsigned char> literal_;  // null for a pattern
};

/// What new memory holds, since the driver does not clear it.
inline constexpr unsigned char fresh_byte = 0xa5;

/// Ranges must lie within the size, and not be empty.
class contents {
 public:
  explicit contents(std::size_t size);

  /// Appends the range to `result`.
  void read(std::size_t offset, std::size_t size, std::vector<run>& result) const;
  void write(std::size_t offset, const run&);

 private:
  /// Makes a run start at `offset`, unless that is the end.
  void split_at(std::size_t offset);

  std::map<std::size_t, run> runs_;  // by offset, with no gap
};

}  // namespace stand_in
