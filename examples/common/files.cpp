#include "common/files.hpp"

#include <fcntl.h>
#include <openssl/sha.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <system_error>

namespace examples {
namespace {

namespace fs = std::filesystem;

struct file_closer {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using open_file = std::unique_ptr<std::FILE, file_closer>;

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

std::string read_file(const fs::path& file) {
  const open_file stream{std::fopen(file.c_str(), "rb")};
  if (!stream) fail(errno, "read", file);
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (const auto count = std::fread(block.data(), 1, block.size(), stream.get())) {
    bytes.append(block.data(), count);
  }
  if (std::ferror(stream.get()) != 0) fail(errno, "read", file);
  return bytes;
}

void replace_file(const fs::path& file, std::string_view bytes) {
  const fs::path partial = file.string() + ".partial";
  const open_file stream{std::fopen(partial.c_str(), "wb")};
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
  // Any other failure means a file system without locks, which is no reason not to train.
  const int mode = choice == when_taken::wait ? LOCK_EX : LOCK_EX | LOCK_NB;
  if (::flock(descriptor_, mode) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor_);
    throw std::runtime_error{"another run is using " + folder.string() +
                             ". Wait for it, or choose another folder with --out."};
  }
}

folder_lock::~folder_lock() { ::close(descriptor_); }

}  // namespace examples
