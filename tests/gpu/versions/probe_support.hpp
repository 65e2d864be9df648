// What the probes' tests share.
#pragma once

#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <string>

#include "support/catch.hpp"

namespace support {

inline bool no_child_is_left() { return waitpid(-1, nullptr, WNOHANG) == -1 && errno == ECHILD; }

template <class Work>
std::chrono::milliseconds time_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() -
                                                               start);
}

/// Of a command for the shell, which must succeed.
inline std::string output_of(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the tests write each command themselves
  FILE* const pipe = popen(command.c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string text;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) text += static_cast<char>(c);
  REQUIRE(pclose(pipe) == 0);
  return text;
}

/// "13.0", by nvcc's own word.
inline std::string nvcc_release() {
  const std::string text = output_of("'" REINS_PATH_NVCC "' --version");
  const std::size_t first = text.find("release ") + 8;
  return text.substr(first, text.find(',', first) - first);
}

}  // namespace support
