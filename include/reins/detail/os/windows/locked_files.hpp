// A folder of small files, each locked by the process that wrote it until that process ends.
//
// The holder keeps its file open for writing, denies other writers, and has Windows delete the file
// when the process ends for any reason. So a file is held if opening it without write sharing
// fails. Only a power loss leaves a file behind. Windows does not report the holder, so its id is
// taken from the file's name.
//
// Other users may be able to write to the folder. So this code writes only to files that it has
// just created, follows no links, and reads only regular files, up to a size limit.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <cerrno>
#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../../core/count.hpp"
#include "../../core/text.hpp"
#include "../held_file.hpp"
#include "../process.hpp"
#include "file.hpp"
#include "open_file.hpp"
#include "threads.hpp"
#include "variables.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Under the user's profile, which other users cannot open. TEMP differs between a user's logins.
inline std::string own_temporary_folder(const char* prefix) {
  std::string parent = get_variable("LOCALAPPDATA").value_or("");
  if (parent.empty()) {
    parent = win32::narrow(win32::read_text(
        [](wchar_t* text, win32::dword size) { return win32::api().temporary_path(size, text); }));
  }
  return absolute_path(parent + '/' + prefix + "leases");
}

class lock_folder {
 public:
  lock_folder(std::string path, folder_kind which) : path_(std::move(path)) {
    using namespace win32;
    if (which == folder_kind::personal) api().create_folder(native_path(path_).c_str(), nullptr);
    // Without FILE_SHARE_DELETE, nobody can replace the folder while it is open.
    folder_ = open_file(path_, to_read, others_read | others_write, folders_too | follow_no_link);
    if (!folder_) {
      problem_ = errno_text(errno_of(folder_.error()));
    } else if (folder_.is_link()) {
      problem_ = "it is a link that somebody else may have made";
    } else if (!folder_.is_folder()) {
      problem_ = errno_text(ENOTDIR);
    }
  }

  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] std::string path_of(const std::string& name) const { return path_ + '/' + name; }

  /// The lock is a file that only one process can have open. Returns false after about two seconds.
  bool lock_exclusively() {
    using namespace win32;
    using clock = std::chrono::steady_clock;
    const clock::time_point start = clock::now();
    for (clock::time_point seen_taken = start;; sleep_for(std::chrono::milliseconds(1))) {
      lock_file_ =
          open_file(path_of("turn"), to_read, 0, delete_on_close | follow_no_link, open_or_create);
      const clock::time_point now = clock::now();
      if (lock_file_.error() == sharing_violation) seen_taken = now;
      // Access is denied in a folder that cannot be written, but also while the file is deleted.
      const bool is_shut = now - seen_taken > std::chrono::milliseconds(100);
      if (lock_file_ || is_shut || now - start > std::chrono::seconds(2)) break;
    }
    return static_cast<bool>(lock_file_);
  }

  [[nodiscard]] std::vector<held_file> held_files(bool tidy) const {
    using namespace win32;
    std::vector<held_file> files;
    for (const std::string& name : list_folder(path_)) {
      // lease-PROCESS-TIME-0
      const std::vector<std::string_view> fields = split(name, "-");
      if (!starts_with(name, held_file::prefix) || fields.size() != 4) continue;
      const std::string path = path_of(name);
      const open_file file(path, to_read, others_anything, follow_no_link);
      const int holder = parse_count(fields[1]).value_or(0);
      if (!file.is_regular() || file.is_link() || file.names() != 1 || holder == 0) continue;
      const open_file alone(path, to_read, others_read | others_delete, follow_no_link);
      if (alone.error() == sharing_violation) {
        files.push_back({name, file.read(0, held_file::largest), holder});
      } else if (alone && tidy) {
        api().delete_file(native_path(path).c_str());
      }
    }
    return files;
  }

 private:
  std::string path_;
  win32::open_file folder_;
  win32::open_file lock_file_;
  std::string problem_;
};

class locked_file {
 public:
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Windows has no exec: `reins run` keeps running, and holds the file for its child.
  std::string create(const lock_folder& folder, bool /*across_exec*/) {
    using namespace win32;
    remove(folder);
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    const std::string name = std::string(held_file::prefix) + std::to_string(process_id()) + '-' +
                             std::to_string(now.count()) + "-0";
    file_ = open_file(folder.path_of(name), to_read | to_write, others_read | others_delete,
                      delete_on_close | follow_no_link, create_new);
    if (!file_) return errno_text(errno_of(file_.error()));
    name_ = name;
    return {};
  }

  [[nodiscard]] std::string write(const std::string& text) const {
    const int error = file_.write(text);
    return error == 0 ? "" : errno_text(error);
  }

  [[nodiscard]] bool is_in(const lock_folder& folder) const {
    using namespace win32;
    if (!file_) return false;
    const open_file found(folder.path_of(name_), 0, others_anything, follow_no_link);
    return found.same_as(file_) && found.names() == 1;
  }

  void remove(const lock_folder& /*folder*/) {
    file_ = {};
    name_.clear();
  }

 private:
  win32::open_file file_;
  std::string name_;
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
