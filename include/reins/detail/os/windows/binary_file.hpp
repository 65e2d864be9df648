// Reads small pieces from anywhere in a large file.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>

#include "open_file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class binary_file {
 public:
  explicit binary_file(const std::string& path) : file_(path, win32::to_read) {}

  [[nodiscard]] int error() const {
    return !file_ ? win32::errno_of(file_.error()) : file_.is_folder() ? EISDIR : 0;
  }

  [[nodiscard]] std::uint64_t size() const { return file_.size(); }

  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t count) const {
    const std::uint64_t left = offset < size() ? size() - offset : 0;
    return file_.read(offset, static_cast<std::size_t>((std::min)(count, left)));
  }

  void expect(std::uint64_t /*offset*/) const {}

 private:
  win32::open_file file_;
};

inline std::string followed_path(const std::string& path) {
  const std::string followed = win32::open_file(path, 0).path();
  return followed.empty() ? path : followed;
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
