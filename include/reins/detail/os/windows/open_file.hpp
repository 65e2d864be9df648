// Opens a file or a folder, and reads and writes at an offset.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "api.hpp"
#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::win32 {

// CreateFileW's arguments.
inline constexpr dword to_read = 0x80000000;   // GENERIC_READ
inline constexpr dword to_write = 0x40000000;  // GENERIC_WRITE
inline constexpr dword others_read = 1;        // FILE_SHARE_READ
inline constexpr dword others_write = 2;       // FILE_SHARE_WRITE
inline constexpr dword others_delete = 4;      // FILE_SHARE_DELETE
inline constexpr dword others_anything = others_read | others_write | others_delete;
inline constexpr dword create_new = 1;                // CREATE_NEW
inline constexpr dword open_existing = 3;             // OPEN_EXISTING
inline constexpr dword open_or_create = 4;            // OPEN_ALWAYS
inline constexpr dword folders_too = 0x02000000;      // FILE_FLAG_BACKUP_SEMANTICS
inline constexpr dword delete_on_close = 0x04000000;  // FILE_FLAG_DELETE_ON_CLOSE
inline constexpr dword follow_no_link = 0x00200000;   // FILE_FLAG_OPEN_REPARSE_POINT

/// Child processes do not inherit the handle.
class open_file {
 public:
  open_file() = default;
  open_file(std::string_view path, dword access, dword sharing = others_anything,
            dword flags = folders_too, dword creation = open_existing) {
    const std::wstring native = native_path(path);
    file_ = owned_handle(
        api().create_file(native.c_str(), access, sharing, nullptr, creation, flags, nullptr));
    constexpr dword on_disk = 1;  // FILE_TYPE_DISK
    is_stored_ = file_ && api().file_type(file_.get()) == on_disk &&
                 api().describe_file(file_.get(), &facts_) != 0;
  }

  explicit operator bool() const { return static_cast<bool>(file_); }
  [[nodiscard]] dword error() const { return file_.error(); }

  // These describe the file at the time when it was opened.
  [[nodiscard]] bool is_folder() const { return (facts_.attributes & 0x10U) != 0; }
  [[nodiscard]] bool is_link() const { return (facts_.attributes & 0x400U) != 0; }
  /// Not a folder, a pipe or a device.
  [[nodiscard]] bool is_regular() const { return is_stored_ && !is_folder(); }
  [[nodiscard]] dword names() const { return facts_.links; }
  [[nodiscard]] std::uint64_t size() const {
    return is_regular() ? (std::uint64_t{facts_.size_high} << 32U) | facts_.size_low : 0;
  }

  [[nodiscard]] bool same_as(const open_file& other) const {
    return is_stored_ && other.is_stored_ && facts_.volume == other.facts_.volume &&
           facts_.index_high == other.facts_.index_high &&
           facts_.index_low == other.facts_.index_low;
  }

  /// The path with links resolved. Empty if it is unknown.
  [[nodiscard]] std::string path() const {
    return portable_path(read_text([this](wchar_t* text, dword size) {
      return api().final_path(file_.get(), text, size, 0);
    }));
  }

  /// Returns fewer than `count` bytes at the end of the file or after an error.
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t count) const {
    constexpr std::size_t most_at_once = std::size_t{1} << 30U;
    std::string bytes(is_regular() ? count : 0, '\0');
    std::size_t done = 0;
    for (dword got = 1; done < bytes.size() && got != 0; done += got) {
      const std::uint64_t at = offset + done;
      file_place place{{}, static_cast<dword>(at), static_cast<dword>(at >> 32U), nullptr};
      const auto wanted = static_cast<dword>((std::min)(count - done, most_at_once));
      if (api().read_file(file_.get(), &bytes[done], wanted, &got, &place) == 0) got = 0;
    }
    bytes.resize(done);
    return bytes;
  }

  /// Writes at the start of the file. Returns 0 or an errno.
  [[nodiscard]] int write(std::string_view bytes) const {
    file_place start{};
    dword done = 0;
    if (api().write_file(file_.get(), bytes.data(), static_cast<dword>(bytes.size()), &done,
                         &start) == 0) {
      return errno_of(api().last_error());
    }
    return done == bytes.size() ? 0 : ENOSPC;
  }

 private:
  owned_handle file_;
  file_information facts_{};
  bool is_stored_ = false;
};

}  // namespace detail::win32
REINS_NAMESPACE_END

#endif
