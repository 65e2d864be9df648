// reins for LibTorch 2.11 or later. It needs libtorch_cpu and libc10, and no CUDA header or
// library.
#pragma once

#include "libtorch/cpu_memory.hpp"
#include "libtorch/gpu_memory.hpp"
#include "libtorch/locate.hpp"
