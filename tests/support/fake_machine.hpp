// A folder that stands for a machine's /proc and /sys.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include <reins/detail/os/cpu_quota.hpp>

#include "support/catch.hpp"
#include "support/scratch_folder.hpp"

namespace support {

inline constexpr const char* v2_mount =
    "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n";

class fake_machine {
 public:
  fake_machine(const std::string& cgroup, const std::string& mountinfo) {
    write("/proc/self/cgroup", cgroup);
    write("/proc/self/mountinfo", mountinfo);
  }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    return root_.path() + name;
  }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(path(name).parent_path());
    std::ofstream(path(name)) << text;
  }

  [[nodiscard]] reins::detail::cpu_quotas quotas() const {
    return reins::detail::read_cpu_quotas(root_.path());
  }

 private:
  scratch_folder root_;
};

}  // namespace support
