// A folder that stands for a machine's /proc and /sys.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include <reins/os/cpu_quota.hpp>

#include "support/catch.hpp"

namespace support {

inline constexpr const char* v2_mount =
    "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n";

class fake_machine {
 public:
  fake_machine(const std::string& cgroup, const std::string& mountinfo) {
    REQUIRE(mkdtemp(root_.data()) != nullptr);
    write("/proc/self/cgroup", cgroup);
    write("/proc/self/mountinfo", mountinfo);
  }
  fake_machine(const fake_machine&) = delete;
  fake_machine& operator=(const fake_machine&) = delete;
  ~fake_machine() { std::filesystem::remove_all(root_); }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return root_ + name; }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(path(name).parent_path());
    std::ofstream(path(name)) << text;
  }

  [[nodiscard]] reins::detail::cpu_quotas quotas() const {
    return reins::detail::read_cpu_quotas(root_);
  }

 private:
  std::string root_ = std::filesystem::temp_directory_path() / "reins-test-XXXXXX";
};

}  // namespace support
