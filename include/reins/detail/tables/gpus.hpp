// Compute capabilities by name, for a GPU that the driver could not be asked about.
//
// Sources: NVIDIA's list of CUDA GPUs; Ollama's list of supported GPUs.
#pragma once

#include <string_view>

#include "cells.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

struct gpu_row {
  version_cell capability;
  std::string_view name;  ///< Whole words of the GPU's name, in any case.
};

// clang-format off
inline constexpr gpu_row gpus[] = {
// CC      name
  {"3.0",  "GTX 680"},
  {"3.0",  "GTX 770"},
  {"3.5",  "K20"},
  {"3.5",  "K40"},
  {"3.5",  "GTX 780 Ti"},
  {"3.5",  "GTX TITAN"},
  {"3.7",  "K80"},
  {"5.0",  "GTX 750 Ti"},
  {"5.0",  "GTX 960M"},
  {"5.0",  "940M"},
  {"5.2",  "M40"},
  {"5.2",  "M60"},
  {"5.2",  "GTX 960"},
  {"5.2",  "GTX 970"},
  {"5.2",  "GTX 980"},
  {"5.2",  "GTX 980 Ti"},
  {"5.2",  "GTX TITAN X"},
  {"5.3",  "Jetson Nano"},
  {"6.0",  "P100"},
  {"6.0",  "Quadro GP100"},
  {"6.1",  "P4"},
  {"6.1",  "P40"},
  {"6.1",  "Quadro P4000"},
  {"6.1",  "Quadro P6000"},
  {"6.1",  "TITAN X"},
  {"6.1",  "TITAN Xp"},
  {"6.1",  "GTX 1050"},
  {"6.1",  "GTX 1060"},
  {"6.1",  "GTX 1070"},
  {"6.1",  "GTX 1070 Ti"},
  {"6.1",  "GTX 1080"},
  {"6.1",  "GTX 1080 Ti"},
  {"6.2",  "Jetson TX2"},
  {"7.0",  "V100"},
  {"7.0",  "TITAN V"},
  {"7.0",  "Quadro GV100"},
  {"7.2",  "Jetson AGX Xavier"},
  {"7.5",  "T4"},
  {"7.5",  "TITAN RTX"},
  {"7.5",  "Quadro RTX 6000"},
  {"7.5",  "Quadro RTX 8000"},
  {"7.5",  "GTX 1650 Ti"},
  {"7.5",  "RTX 2060"},
  {"7.5",  "RTX 2070"},
  {"7.5",  "RTX 2080"},
  {"7.5",  "RTX 2080 Ti"},
  {"8.0",  "A100"},
  {"8.0",  "A30"},
  {"8.6",  "A2"},
  {"8.6",  "A10"},
  {"8.6",  "A16"},
  {"8.6",  "A40"},
  {"8.6",  "RTX A4000"},
  {"8.6",  "RTX A5000"},
  {"8.6",  "RTX A6000"},
  {"8.6",  "RTX 3050"},
  {"8.6",  "RTX 3060"},
  {"8.6",  "RTX 3060 Ti"},
  {"8.6",  "RTX 3070"},
  {"8.6",  "RTX 3080"},
  {"8.6",  "RTX 3080 Ti"},
  {"8.6",  "RTX 3090"},
  {"8.6",  "RTX 3090 Ti"},
  {"8.7",  "Jetson AGX Orin"},
  {"8.7",  "Jetson Orin Nano"},
  {"8.9",  "L4"},
  {"8.9",  "L40"},
  {"8.9",  "L40S"},
  {"8.9",  "RTX 6000 Ada"},
  {"8.9",  "RTX 4050"},
  {"8.9",  "RTX 4060"},
  {"8.9",  "RTX 4060 Ti"},
  {"8.9",  "RTX 4070"},
  {"8.9",  "RTX 4070 Ti"},
  {"8.9",  "RTX 4080"},
  {"8.9",  "RTX 4090"},
  {"9.0",  "H100"},
  {"9.0",  "H200"},
  {"9.0",  "GH200"},
  {"10.0", "B200"},
  {"10.0", "GB200"},
  {"10.3", "B300"},
  {"10.3", "GB300"},
  {"11.0", "Jetson T5000"},
  {"12.0", "RTX PRO 6000 Blackwell"},
  {"12.0", "RTX 5060"},
  {"12.0", "RTX 5060 Ti"},
  {"12.0", "RTX 5070"},
  {"12.0", "RTX 5070 Ti"},
  {"12.0", "RTX 5080"},
  {"12.0", "RTX 5090"},
  {"12.1", "GB10"},
};
// clang-format on

}  // namespace detail::tables
REINS_NAMESPACE_END
