// Alternates OpenBLAS's own pool with OpenMP's, and prints the time over the sum of each alone.
// With any argument it runs under adaptive_wait.

#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <optional>
#include <thread>
#include <vector>

#include <reins/reins.hpp>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
                       const double*, const int*, const double*, const int*, const double*, double*,
                       const int*);

namespace {

constexpr int size = 500;
constexpr std::size_t cells = std::size_t{size} * size;

template <class Step>
double seconds_for(const Step& step) {
  std::this_thread::sleep_for(std::chrono::milliseconds(300));  // Both pools fall asleep.
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < 60; ++round) step();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  std::optional<reins::limits> limits;
  if (argc > 1) limits.emplace(reins::relaunch{argv}, reins::cpu_threads{}, reins::adaptive_wait{});

  const std::vector<double> input(cells, 0.5);
  std::vector<double> output(cells);
  const auto blas = [&] {
    const double one = 1;
    const double zero = 0;
    dgemm_("N", "N", &size, &size, &size, &one, input.data(), &size, input.data(), &size, &zero,
           output.data(), &size);
  };
  const auto openmp = [&] {
#pragma omp parallel for
    for (std::size_t i = 0; i < cells; ++i) output[i] = std::sin(std::tanh(input[i]));
  };
  const double apart = seconds_for(blas) + seconds_for(openmp);
  const double together = seconds_for([&] {
    blas();
    openmp();
  });
  std::printf("{\"ratio\": %f}\n", together / apart);
}
