// Compute capabilities by name, for a GPU that the driver could not be asked about.
#pragma once

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

/// An underscore stands for a blank.
inline constexpr const char* gpus = R"(
# capability names
3.0          GTX_680,GTX_770
3.5          K20,K40,GTX_780_Ti,GTX_TITAN
3.7          K80
5.0          GTX_750_Ti,GTX_960M,940M
5.2          M40,M60,GTX_960,GTX_970,GTX_980,GTX_980_Ti,GTX_TITAN_X
5.3          Jetson_Nano
6.0          P100,Quadro_GP100
6.1          P4,P40,Quadro_P4000,Quadro_P6000,TITAN_X,TITAN_Xp,GTX_1050,GTX_1060,GTX_1070
6.1          GTX_1070_Ti,GTX_1080,GTX_1080_Ti
6.2          Jetson_TX2
7.0          V100,TITAN_V,Quadro_GV100
7.2          Jetson_AGX_Xavier
7.5          T4,TITAN_RTX,Quadro_RTX_6000,Quadro_RTX_8000,GTX_1650_Ti,RTX_2060,RTX_2070
7.5          RTX_2080,RTX_2080_Ti
8.0          A100,A30
8.6          A2,A10,A16,A40,RTX_A4000,RTX_A5000,RTX_A6000,RTX_3050,RTX_3060,RTX_3060_Ti
8.6          RTX_3070,RTX_3080,RTX_3080_Ti,RTX_3090,RTX_3090_Ti
8.7          Jetson_AGX_Orin,Jetson_Orin_Nano
8.9          L4,L40,L40S,RTX_6000_Ada,RTX_4050,RTX_4060,RTX_4060_Ti,RTX_4070,RTX_4070_Ti
8.9          RTX_4080,RTX_4090
9.0          H100,H200,GH200
10.0         B200,GB200
10.3         B300,GB300
11.0         Jetson_T5000
12.0         RTX_PRO_6000_Blackwell,RTX_5060,RTX_5060_Ti,RTX_5070,RTX_5070_Ti,RTX_5080
12.0         RTX_5090
12.1         GB10
)";

}  // namespace detail::tables
REINS_NAMESPACE_END
