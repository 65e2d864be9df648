// Observes runtimes from outside, through the system and their own entry points, never through
// reins.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <reins/core/report.hpp>

#include "support/catch.hpp"
#include "support/isolated.hpp"
#include "support/paths.hpp"
#include "support/system/system.hpp"

namespace support {

/// A library whose symbols serve no other, and which is never closed.
class loaded {
 public:
  explicit loaded(const char* path) : handle_(open_library(path)) {}

  template <class Signature>
  Signature* find(const char* name) const {
    return reinterpret_cast<Signature*>(address(name));
  }

  [[nodiscard]] int ask(const char* getter) const { return find<int()>(getter)(); }

  /// Runs `member` on each thread of an OpenMP region of the default size, and returns that size.
  int region(const std::function<void()>& member = [] {}) const;  // NOLINT(modernize-use-nodiscard)

  /// One product of square matrices through the Fortran `dgemm_`, with its result checked.
  void multiply(int size = 600, const char* dgemm = "dgemm_") const;

 private:
  [[nodiscard]] void* address(const char* name) const;

  void* handle_;
};

// The OpenMP runtimes, as types for TEMPLATE_TEST_CASE.
struct gnu {
  static inline const char* const path = path_of("GNU_OPENMP");
  static constexpr const char* name = "GNU OpenMP";
};
struct llvm {
  static inline const char* const path = path_of("LLVM_OPENMP");
  static constexpr const char* name = "LLVM OpenMP";
};
struct conda_llvm {
  static inline const char* const path = path_of("CONDA_OPENMP");
  static constexpr const char* name = "LLVM OpenMP";
};
struct intel {
  static inline const char* const path = path_of("INTEL_OPENMP");
  static constexpr const char* name = "Intel OpenMP";
};

bool have_two_cpus();

/// Whether the library at `path` was found, and there are the two CPUs that show a second thread.
bool have(const char* path, const std::string& name);

template <class OpenMP>
bool have() {
  if constexpr (std::is_same_v<OpenMP, conda_llvm>) {
    if (!optional(*OpenMP::path != '\0', "conda-forge's packages")) return false;
  }
  return have(OpenMP::path, OpenMP::name);
}

/// Returns once every other thread is asleep, as after the spin that follows a pool's start.
void wait_until_quiet();

/// CPU time of the other threads while this one runs `work`.
std::chrono::duration<double, std::milli> others_cpu(const std::function<void()>& work);

/// The same, as a part of the whole process's. Unlike a count of cores, a busy machine leaves it
/// be.
double others_share(const std::function<void()>& work);

/// The mean milliseconds of CPU that other threads use in a sleep of `pause` after each `work`.
double spin_after(const std::function<void()>& work, std::chrono::milliseconds pause,
                  const std::function<void(const std::function<void()>&)>& wrap_sleep = nullptr);

/// Whether another thread is still running or waiting to run, `pause` after `work`. A spin that
/// yields gets no CPU time on a busy machine, and shows only this way.
bool spins_through(const std::function<void()>& work, std::chrono::milliseconds pause);

void on_new_thread(const std::function<void()>& work);

/// Fails the test unless the report has such a line; the first, if it has several.
reins::report_line line_of(const reins::report& report, const std::string& subject,
                           const std::string& setting);

inline auto containing(const std::string& text) {
  return Catch::Matchers::Predicate<std::string>(
      [text](const std::string& whole) { return whole.find(text) != std::string::npos; },
      "contains " + text);
}

}  // namespace support
