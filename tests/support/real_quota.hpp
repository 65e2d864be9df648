// A real cgroup with a CPU quota, made below the test's own and removed afterwards.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

#include <reins/detail/os/cgroup.hpp>

#include "support/isolated.hpp"

namespace support {

/// The test's process makes it, and only its isolated child joins.
class real_quota {
 public:
  explicit real_quota(double cpus) {
    const auto chain = reins::detail::read_cgroup_chain("cpu", "");
    if (chain.folders.empty()) return;
    if (!is_isolated()) set_variable(maker, std::to_string(process_id()));
    folder_ = chain.folders[0] + "/reins-test-" + variable(maker).value_or("");
    std::error_code refused;
    made_ = !is_isolated() && std::filesystem::create_directory(folder_, refused);
    const char* const file = chain.version == 1 ? "/cpu.cfs_quota_us" : "/cpu.max";
    usable_ = is_isolated() || (made_ && write(file, static_cast<int>(cpus * 100000)));
  }
  real_quota(const real_quota&) = delete;
  real_quota& operator=(const real_quota&) = delete;
  ~real_quota() {
    std::error_code ignored;
    if (made_) std::filesystem::remove(folder_, ignored);
  }

  [[nodiscard]] bool usable() const { return optional(usable_, "the right to make a CPU cgroup"); }
  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] bool join() const { return write("/cgroup.procs", process_id()); }

 private:
  static constexpr const char* maker = "TEST_CGROUP_MAKER";

  [[nodiscard]] bool write(const char* file, int value) const {
    return (std::ofstream(folder_ + file) << value << std::flush).good();
  }

  std::string folder_;
  bool made_ = false;
  bool usable_ = false;
};

}  // namespace support
