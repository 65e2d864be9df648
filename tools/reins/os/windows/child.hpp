// Starts a program with no shell, and makes the job object that ends it when this process ends.
#pragma once

#include <string>

#include "os/windows/win32.hpp"

namespace cli {

/// Its processes end when its handle closes, however that comes. Null if it cannot be made.
[[nodiscard]] owned_handle make_job();

/// From now on they outlive the handle.
void release_job(const owned_handle& job);

struct suspended_program {
  owned_handle process;
  owned_handle thread;
};

/// Throws cannot_execute for a batch file, which Windows would hand to cmd.exe.
void refuse_batch_file(const std::string& path);

/// It inherits the variables, the CPUs and the handles that allow it. Throws cannot_execute.
[[nodiscard]] suspended_program start_suspended(const std::string& path, std::wstring line,
                                                STARTUPINFOW streams);

}  // namespace cli
