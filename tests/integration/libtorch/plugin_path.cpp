// All that differs between the programs for two builds of one LibTorch.
#include "work.hpp"

const char* work::memory_plugin_path() { return REINS_PATH_MEMORY_PLUGIN; }
