// Runs the one case that is named: CUDA starts once in a process.
#include "case.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>

#if defined(__SANITIZE_ADDRESS__)
// GCC 12's leak checker misreads the thread-local storage of a library that was opened late.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __asan_default_options() { return "intercept_tls_get_addr=0"; }
#endif

namespace contract {
namespace {

constexpr int skip_status = 77;

struct skipped {
  std::string need;
};

std::map<std::string, void (*)()>& cases() {
  static std::map<std::string, void (*)()> all;
  return all;
}

int status_of(const std::function<void()>& body) {
  try {
    body();
    return 0;
  } catch (const skipped& skip) {
    note("SKIPPED: needs " + skip.need);
    return skip_status;
  } catch (const std::exception& error) {
    note(std::string("FAILED: ") + error.what());
    return 1;
  }
}

}  // namespace

bool add_case(const char* name, void (*body)()) noexcept {
  return cases().emplace(name, body).second;
}

void fail(const std::string& message, const char* file, int line) {
  throw std::runtime_error(std::string(file) + ':' + std::to_string(line) + ": " + message);
}

void need(bool present, const std::string& what) {
  if (!present) throw skipped{what};
}

// Flushed, so that it survives a hang and is not repeated by a child.
void note(const std::string& text) {
  std::puts(text.c_str());
  std::fflush(stdout);
}

std::string in_child(const std::function<std::string()>& body) {
  int ends[2] = {};
  REINS_EXPECT(::pipe(ends) == 0);
  const pid_t child = ::fork();
  REINS_EXPECT(child >= 0);
  if (child == 0) {
    ::_exit(status_of([&] {
      const std::string text = body();
      REINS_EXPECT(::write(ends[1], text.data(), text.size()) == static_cast<ssize_t>(text.size()));
    }));
  }
  ::close(ends[1]);
  std::string text;
  char block[4096];
  for (ssize_t size = 0; (size = ::read(ends[0], block, sizeof block)) > 0;) {
    text.append(block, static_cast<std::size_t>(size));
  }
  ::close(ends[0]);
  int child_status = -1;
  ::waitpid(child, &child_status, 0);
  REINS_EXPECT_EQUAL(child_status, 0);
  return text;
}

}  // namespace contract

int main(int argc, char** argv) {
  const auto found = contract::cases().find(argc == 2 ? argv[1] : "");
  if (found == contract::cases().end()) {
    contract::note("Name one of these cases:");
    for (const auto& each : contract::cases()) contract::note("  " + each.first);
    return 2;
  }
  // One would switch off what is tested, and the other leave no work to wait for.
  ::unsetenv("REINS_DISABLE");
  ::unsetenv("CUDA_LAUNCH_BLOCKING");
  return contract::status_of(found->second);
}
