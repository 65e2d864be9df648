// Reads small pieces from anywhere in a large file.
#pragma once

#include "../platform.hpp"

#if REINS_OS_POSIX

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

REINS_NAMESPACE_BEGIN
namespace detail {

/// The file is read, not mapped, so that no signal is raised if an installer truncates it
/// meanwhile. Anything other than a regular file appears empty.
class binary_file {
 public:
  explicit binary_file(const std::string& path)
      : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
    struct stat status{};
    if (descriptor_ < 0 || ::fstat(descriptor_, &status) != 0) {
      error_ = errno;
    } else if (S_ISDIR(status.st_mode)) {
      error_ = EISDIR;
    } else if (S_ISREG(status.st_mode)) {
      size_ = static_cast<std::uint64_t>(status.st_size);
#if REINS_OS_LINUX
      // Read-ahead would fetch most of a library, when only its headers are needed.
      ::posix_fadvise(descriptor_, 0, 0, POSIX_FADV_RANDOM);
#endif
    }
  }

  binary_file(const binary_file&) = delete;
  binary_file& operator=(const binary_file&) = delete;

  ~binary_file() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  /// errno, or 0.
  [[nodiscard]] int error() const { return error_; }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Returns fewer than `count` bytes at the end of the file or after an error.
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t count) const {
    if (offset >= size_) return {};
    std::string bytes(static_cast<std::size_t>((std::min)(count, size_ - offset)), 0);
    std::size_t done = 0;
    while (done < bytes.size()) {
      const ssize_t size = ::pread(descriptor_, bytes.data() + done, bytes.size() - done,
                                   static_cast<off_t>(offset + done));
      if (size == 0 || (size < 0 && errno != EINTR)) break;
      if (size > 0) done += static_cast<std::size_t>(size);
    }
    bytes.resize(done);
    return bytes;
  }

  /// Starts to prefetch the page at `offset`, so that several disk reads overlap.
  void expect(std::uint64_t offset) const {
    if (offset >= size_) return;
#if REINS_OS_LINUX
    constexpr off_t a_header = 64;
    ::posix_fadvise(descriptor_, static_cast<off_t>(offset), a_header, POSIX_FADV_WILLNEED);
#endif
  }

 private:
  int descriptor_;
  int error_ = 0;
  std::uint64_t size_ = 0;
};

/// The absolute path with links resolved, or `path` itself if it cannot be resolved.
inline std::string followed_path(const std::string& path) {
  char followed[PATH_MAX];
  return ::realpath(path.c_str(), followed) != nullptr ? followed : path;
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
