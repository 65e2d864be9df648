#include "common/files.hpp"

#include <fcntl.h>
#include <openssl/sha.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace examples {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(int code, const std::string& action, const fs::path& file) {
  throw std::system_error{code, std::generic_category(), "cannot " + action + " " + file.string()};
}

int open_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(error.value(), "create the folder", folder);
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) fail(errno, "open the folder", folder);
  return descriptor;
}

}  // namespace

file_reader::file_reader(fs::path file)
    : file_{std::move(file)}, stream_{std::fopen(file_.c_str(), "rb")} {
  if (!stream_) fail(errno, "read", file_);
  if (fs::is_regular_file(file_)) size_ = fs::file_size(file_);
}

std::string file_reader::read(std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(std::fread(bytes.data(), 1, count, stream_.get()));
  if (std::ferror(stream_.get()) != 0) fail(errno, "read", file_);
  return bytes;
}

void replace_file(const fs::path& file, std::string_view bytes) {
  const fs::path partial = file.string() + ".partial";
  const file_handle stream{std::fopen(partial.c_str(), "wb")};
  if (!stream) fail(errno, "write", file);
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream.get()) != bytes.size() ||
      std::fflush(stream.get()) != 0 || ::fsync(::fileno(stream.get())) != 0 ||
      std::rename(partial.c_str(), file.c_str()) != 0) {
    const int code = errno;
    std::remove(partial.c_str());
    fail(code, "write", file);
  }
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  ::SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned byte : digest) text += {digits[byte / 16], digits[byte % 16]};
  return text;
}

folder_lock::folder_lock(const fs::path& folder, when_taken choice)
    : descriptor_{open_folder(folder)} {
  // Other errors mean that the file system has no locks. Training then goes on unlocked.
  const int mode = choice == when_taken::wait ? LOCK_EX : LOCK_EX | LOCK_NB;
  if (::flock(descriptor_, mode) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor_);
    throw std::runtime_error{"another run is using " + folder.string() +
                             ". Wait for it, or choose another folder with --out."};
  }
}

folder_lock::~folder_lock() { ::close(descriptor_); }

}  // namespace examples
