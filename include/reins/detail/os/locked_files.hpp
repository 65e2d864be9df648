// A folder of small files, each locked by the process that wrote it until that process ends.
#pragma once

#include "held_file.hpp"
#include "linux/locked_files.hpp"
#include "platform.hpp"
#include "windows/locked_files.hpp"

#if REINS_OS_OTHER

#include <string>
#include <vector>

REINS_NAMESPACE_BEGIN
namespace detail {

inline std::string own_temporary_folder(const char* /*prefix*/) { return "/tmp"; }

class lock_folder {
 public:
  lock_folder(const std::string& /*path*/, folder_kind /*which*/) {}

  [[nodiscard]] const std::string& problem() const { return problem_; }
  bool lock_exclusively() { return false; }
  [[nodiscard]] std::vector<held_file> held_files(bool /*tidy*/) const { return {}; }

 private:
  std::string problem_ = "leases work only on Linux and Windows";
};

class locked_file {
 public:
  [[nodiscard]] const std::string& name() const { return name_; }
  std::string create(const lock_folder& folder, bool /*across_exec*/) { return folder.problem(); }
  [[nodiscard]] std::string write(const std::string& /*text*/) const { return {}; }
  [[nodiscard]] bool is_in(const lock_folder& /*folder*/) const { return false; }
  void remove(const lock_folder& /*folder*/) const {}

 private:
  std::string name_;
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
