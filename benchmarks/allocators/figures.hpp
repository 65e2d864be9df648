// How the replay programs answer: one JSON object a line.
#pragma once

#include <cstdio>
#include <map>
#include <string>
#include <utility>

namespace bench {

using figures = std::map<std::string, double>;

inline void print(const figures& all) {
  std::putchar('{');
  const char* separator = "";
  for (const auto& [key, value] : all) {
    std::printf("%s\"%s\":%.17g", std::exchange(separator, ","), key.c_str(), value);
  }
  std::puts("}");
  std::fflush(stdout);
}

}  // namespace bench
