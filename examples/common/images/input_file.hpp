// A file that several threads may read at once.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <system_error>

#include "common/images/image.hpp"

namespace examples::images {

class input_file {
 public:
  explicit input_file(const std::string& path)
      : path_{path}, descriptor_{::open(path.c_str(), O_RDONLY | O_CLOEXEC)} {
    if (descriptor_ < 0) fail();
  }
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;
  ~input_file() { ::close(descriptor_); }

  [[nodiscard]] std::size_t size() const {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) fail();
    return static_cast<std::size_t>(status.st_size);
  }

  /// Returns the part of `space` that was filled, which is all of it unless the file ends first.
  [[nodiscard]] std::span<std::uint8_t> read(std::span<std::uint8_t> space,
                                             std::uint64_t offset = 0) const {
    std::size_t done = 0;
    while (done < space.size()) {
      const ssize_t count = ::pread(descriptor_, space.data() + done, space.size() - done,
                                    static_cast<off_t>(offset + done));
      if (count == 0) break;
      if (count > 0) done += static_cast<std::size_t>(count);
      if (count < 0 && errno != EINTR) fail();
    }
    return space.first(done);
  }

 private:
  /// A missing or forbidden file is skipped as a bad image. Other errors, such as a failing disk,
  /// stop the run, because skipping would silently drop much of the data.
  [[noreturn]] void fail() const {
    const int code = errno;
    if (code == ENOENT || code == EACCES || code == ELOOP || code == ENOTDIR) {
      throw bad_image{"cannot be read: " + std::generic_category().message(code)};
    }
    throw std::system_error{code, std::generic_category(), "cannot read " + path_};
  }

  std::string path_;
  int descriptor_;
};

}  // namespace examples::images
