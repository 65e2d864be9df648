// Helpers for the parsers of binary files.
//
// The parsers are templates on `Bytes`, which is binary_file or a test's buffer with the same
// size(), read() and expect(). They do not trust the contents: a damaged file yields fewer facts,
// in bounded time and memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct file_range {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// The little-endian number of `width` bytes at `offset`, or 0 if it runs past the end.
inline std::uint64_t number_at(std::string_view bytes, std::size_t offset, std::size_t width) {
  if (offset > bytes.size() || width > bytes.size() - offset) return 0;
  std::uint64_t value = 0;
  while (width-- > 0) value = value << 8U | static_cast<unsigned char>(bytes[offset + width]);
  return value;
}

/// The text from `offset` to the next null byte.
inline std::string_view text_at(std::string_view bytes, std::uint64_t offset) {
  if (offset >= bytes.size()) return {};
  bytes.remove_prefix(static_cast<std::size_t>(offset));
  return bytes.substr(0, bytes.find('\0'));
}

/// The text after the first `marker`, or empty if there is no marker.
inline std::string_view text_after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + marker.size());
}

inline std::string file_name_of(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

inline std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash == 0 ? 1 : slash);
}

}  // namespace detail
REINS_NAMESPACE_END
