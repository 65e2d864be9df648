// A DLL that knows nothing of reins, with a loop as a user writes it. Compiled with -fopenmp.

// Clang, which lints this, has no omp.h for MinGW.
extern "C" int omp_get_num_threads();

/// Returns the size of the team that ran it.
extern "C" __declspec(dllexport) int run_loop() {
  int team = 0;
#pragma omp parallel for reduction(max : team)
  for (int i = 0; i < 64; ++i) {
    for (volatile int step = 0; step < 100'000;) step = step + 1;
    team = omp_get_num_threads();
  }
  return team;
}
