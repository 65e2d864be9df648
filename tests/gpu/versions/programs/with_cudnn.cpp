// A source file that sees cuDNN's macros, unlike the one that reads them.
#include <cudnn.h>

#include <reins/detail/probes/compiled.hpp>

std::size_t loaded_cudnn() { return cudnnGetVersion(); }
