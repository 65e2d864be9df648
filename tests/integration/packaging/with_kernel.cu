// A CUDA user's one file: a kernel beside limits, a pool and an arena. It is compiled, and not run.
#include <reins/reins.hpp>

__global__ void fill(float* values, float value) { values[threadIdx.x] = value; }

int main(int, char** argv) {
  const reins::limits limits{reins::relaunch{argv}, reins::visible_gpus{0},
                             reins::require_compatible{REINS_COMPILED_AGAINST},
                             reins::cpu_threads{2}, reins::adaptive_wait{}};
  reins::thread_pool pool;
  reins::arena<reins::cuda_memory> gpu{reins::cuda_memory{0}, reins::memory_limit::fraction(0.7)};
  pool.parallel_for(0, 2, [&](int i) {
    reins::buffer<float> values{gpu, 32, cudaStreamPerThread};
    fill<<<1, 32, 0, cudaStreamPerThread>>>(values.data(), static_cast<float>(i));
    reins::wait_for_stream(cudaStreamPerThread);
  });
}
