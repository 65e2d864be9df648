// Compute capabilities by name, for a GPU that the driver could not be asked about.
//
// Sources: NVIDIA's list of CUDA GPUs; Ollama's list of supported GPUs.
#pragma once

#include <array>
#include <string_view>

#include "cells.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

struct gpu_row {
  version_cell capability;
  std::array<std::string_view, 20> names;  ///< Whole words, in any case. Unused places are empty.
};

// clang-format off
inline constexpr gpu_row gpus[] = {
// CC      names
  {"3.0",  {"GTX 680", "GTX 770"}},
  {"3.5",  {"K20", "K40", "GTX 780 Ti", "GTX TITAN"}},
  {"3.7",  {"K80"}},
  {"5.0",  {"GTX 750 Ti", "GTX 960M", "940M"}},
  {"5.2",  {"M40", "M60", "GTX 960", "GTX 970", "GTX 980", "GTX 980 Ti", "GTX TITAN X"}},
  {"5.3",  {"Jetson Nano"}},
  {"6.0",  {"P100", "Quadro GP100"}},
  {"6.1",  {"P4", "P40", "Quadro P4000", "Quadro P6000", "TITAN X", "TITAN Xp", "GTX 1050",
            "GTX 1060", "GTX 1070", "GTX 1070 Ti", "GTX 1080", "GTX 1080 Ti"}},
  {"6.2",  {"Jetson TX2"}},
  {"7.0",  {"V100", "TITAN V", "Quadro GV100"}},
  {"7.2",  {"Jetson AGX Xavier"}},
  {"7.5",  {"T4", "TITAN RTX", "Quadro RTX 6000", "Quadro RTX 8000", "GTX 1650 Ti", "RTX 2060",
            "RTX 2070", "RTX 2080", "RTX 2080 Ti"}},
  {"8.0",  {"A100", "A30"}},
  {"8.6",  {"A2", "A10", "A16", "A40", "RTX A4000", "RTX A5000", "RTX A6000", "RTX 3050",
            "RTX 3060", "RTX 3060 Ti", "RTX 3070", "RTX 3080", "RTX 3080 Ti", "RTX 3090",
            "RTX 3090 Ti"}},
  {"8.7",  {"Jetson AGX Orin", "Jetson Orin Nano"}},
  {"8.9",  {"L4", "L40", "L40S", "RTX 6000 Ada", "RTX 4050", "RTX 4060", "RTX 4060 Ti", "RTX 4070",
            "RTX 4070 Ti", "RTX 4080", "RTX 4090"}},
  {"9.0",  {"H100", "H200", "GH200"}},
  {"10.0", {"B200", "GB200"}},
  {"10.3", {"B300", "GB300"}},
  {"11.0", {"Jetson T5000"}},
  {"12.0", {"RTX PRO 6000 Blackwell", "RTX 5060", "RTX 5060 Ti", "RTX 5070", "RTX 5070 Ti",
            "RTX 5080", "RTX 5090"}},
  {"12.1", {"GB10"}},
};
// clang-format on

}  // namespace detail::tables
REINS_NAMESPACE_END
