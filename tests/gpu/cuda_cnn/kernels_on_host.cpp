// cuda_cnn's kernels, compiled for the host.
#include "host_gpu/language.hpp"
// The language comes first.
#include "cuda_cnn/kernels.cu"  // NOLINT(bugprone-suspicious-include)
