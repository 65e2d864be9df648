// reins for LibTorch 2.11 or later. It needs libtorch_cpu and libc10, and nothing of CUDA's.
#pragma once

#include "libtorch/cpu_memory.hpp"
#include "libtorch/gpu_memory.hpp"
#include "libtorch/locate.hpp"
