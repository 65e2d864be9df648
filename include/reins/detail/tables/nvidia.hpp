// NVIDIA's releases. docs/reference/doctor.md gives the sources, and how to add a row.
#pragma once

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

/// A row a toolkit, the oldest first. Its PTX needs the paired driver, and its machine code the
/// floor. Oldest and newest are the compute capabilities that it can target.
inline constexpr const char* toolkits = R"(
# cuda paired    floor     windows_paired windows_floor oldest newest trust
8.0    367.48    367.48    369.30         369.30        2.0    6.2    -
9.0    384.81    384.81    385.54         385.54        3.0    7.2    -
9.1    390.46    390.46    391.29         391.29        3.0    7.2    -
9.2    396.26    396.26    397.44         397.44        3.0    7.2    -
10.0   410.48    410.48    411.31         411.31        3.0    7.5    -
10.1   418.39    418.39    418.96         418.96        3.0    7.5    -
10.2   440.33    440.33    441.22         441.22        3.0    7.5    -
11.0   450.51.05 450.36.06 451.48         451.22        3.5    8.0    -
11.1   455.23    450.80.02 456.38         452.39        3.5    8.6    -
11.2   460.27.03 450.80.02 460.82         452.39        3.5    8.6    -
11.3   465.19.01 450.80.02 465.89         452.39        3.5    8.6    -
11.4   470.42.01 450.80.02 471.11         452.39        3.5    8.7    -
11.5   495.29.05 450.80.02 496.04         452.39        3.5    8.7    -
11.6   510.39.01 450.80.02 511.23         452.39        3.5    8.7    -
11.7   515.43.04 450.80.02 516.01         452.39        3.5    8.7    -
11.8   520.61.05 450.80.02 520.06         452.39        3.5    9.0    -
12.0   525.60.13 525.60.13 527.41         527.41        5.0    9.0    -
12.1   530.30.02 525.60.13 531.14         527.41        5.0    9.0    -
12.2   535.54.03 525.60.13 536.25         527.41        5.0    9.0    -
12.3   545.23.06 525.60.13 545.84         527.41        5.0    9.0    -
12.4   550.54.14 525.60.13 551.61         527.41        5.0    9.0    -
12.5   555.42.02 525.60.13 555.85         527.41        5.0    9.0    -
12.6   560.28.03 525.60.13 560.76         527.41        5.0    9.0    -
12.8   570.26    525.60.13 570.65         527.41        5.0    12.0   -
12.9   575.51.03 525.60.13 576.02         527.41        5.0    12.1   -
13.0   580.65.06 580       -              580           7.5    12.1   -
13.1   590.44.01 580       -              580           7.5    12.1   -
13.2   595.45.04 580       -              580           7.5    12.1   -
13.3   610.43.02 580       -              580           7.5    12.1   weak
13.4   615       580       -              580           7.5    12.1   weak
13.5   620       580       -              580           7.5    12.1   weak
)";

/// With no last driver, a family is still supported.
inline constexpr const char* families = R"(
# family  oldest newest first_cuda last_driver
Fermi     2.0    2.1    3.0        390
Kepler    3.0    3.2    6.0        470
Kepler    3.5    3.7    6.0        470
Maxwell   5.0    5.3    6.5        580
Pascal    6.0    6.1    8.0        580
Volta     7.0    7.0    9.0        580
Turing    7.5    7.5    10.0       -
Ampere    8.0    8.6    11.0       -
Ada       8.9    8.9    11.8       -
Hopper    9.0    9.0    11.8       -
Blackwell 10.0   12.0   12.8       -
)";

/// The oldest compute capability that a range of cuDNN's releases runs on, for a major of CUDA.
inline constexpr const char* cudnn = R"(
# first last   cuda oldest
7.5.0   7.6.3  9    3.0
7.5.0   7.6.3  10   3.0
7.6.4   7.6.5  9    3.0
7.6.4   7.6.5  10   3.0
8.0.0   8.0.5  10   3.0
8.0.0   8.0.5  11   3.5
8.1.0   8.5.0  10   3.0
8.1.0   8.5.0  11   3.5
8.8.1   8.9.7  12   5.0
9.0.0   9.10.2 11   5.0
9.0.0   9.10.2 12   5.0
9.11.0  9.21.0 12   7.5
9.12.0  9.24.0 13   7.5
)";

}  // namespace detail::tables
REINS_NAMESPACE_END
