// A source file with a kernel. nvcc defines CUDA's macros in it.
#include <reins/detail/probes/compiled.hpp>

__global__ void fill(int* out) { *out = 1; }

void launch(int* out) { fill<<<1, 1>>>(out); }
