// Starts a program without a shell, in a job object that ends it when this process ends.
#pragma once

#include <string>

#include "os/windows/win32.hpp"

namespace cli {

/// A job whose processes are killed when its handle closes. Null on failure.
[[nodiscard]] owned_handle make_job();

/// Lets the job's processes outlive its handle.
void release_job(const owned_handle& job);

struct suspended_program {
  owned_handle process;
  owned_handle thread;
};

/// Throws cannot_execute for a batch file, which Windows would hand to cmd.exe.
void refuse_batch_file(const std::string& path);

/// The program inherits the environment, the affinity and inheritable handles. Throws
/// cannot_execute.
[[nodiscard]] suspended_program start_suspended(const std::string& path, std::wstring line,
                                                STARTUPINFOW streams);

}  // namespace cli
