// A user's OpenMP program. It prints its arguments and the team size on a thread of its own.

#include <cstdio>
#include <thread>

#include <reins/reins.hpp>

extern "C" int omp_get_max_threads();  // The linter has no omp.h.

int main(int argc, char** argv) {
  const reins::limits limits{reins::relaunch{argv}, reins::cpu_threads{1}, reins::adaptive_wait{},
                             reins::strict{}};
  // Taking its address gives the program a symbol of this name, which is not a runtime.
  int (*const volatile max_threads)() = &omp_get_max_threads;
  if (max_threads() != 1) return 1;
  int members = 0;
  std::thread([&members] {
#pragma omp parallel reduction(+ : members)
    ++members;
  }).join();
  for (int i = 1; i < argc; ++i) std::printf("[%s] ", argv[i]);
  std::printf("team of %d\n", members);
}
