// A source file that sees LibTorch's macros, unlike the one that reads them.
#include <torch/version.h>

#include <reins/detail/probes/compiled.hpp>
