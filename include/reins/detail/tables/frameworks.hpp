// The GPU builds of the other frameworks. versions/releases.hpp explains the columns.
//
// A build from the channel "system" uses the system's toolkit and cuDNN. One from "extra" does too,
// unless it is installed with the extra that brings NVIDIA's wheels.
#pragma once

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

inline constexpr const char* tensorflow = R"(
# release cuda cudnn architectures oldest python    channel trust
1.0.0     8.0  5.1   -             -      2.7:3.6   system  -
1.1.0     8.0  5.1   -             -      2.7:3.6   system  -
1.2.0     8.0  5.1   -             -      2.7:3.6   system  -
1.3.0     8.0  6     -             -      2.7:3.6   system  -
1.4.0     8.0  6     -             -      2.7:3.6   system  -
1.5.0     9.0  7     -             -      2.7:3.6   system  -
1.6.0     9.0  7     -             -      2.7:3.6   system  -
1.7.0     9.0  7     -             -      2.7:3.6   system  -
1.8.0     9.0  7     -             -      2.7:3.6   system  -
1.9.0     9.0  7     -             -      2.7:3.6   system  -
1.10.0    9.0  7     -             -      2.7:3.6   system  -
1.11.0    9.0  7     -             -      2.7:3.6   system  -
1.12.0    9.0  7     -             -      2.7:3.6   system  -
1.13.1    10.0 7.4   -             -      2.7:3.7   system  -
1.14.0    10.0 7.4   -             -      2.7:3.7   system  -
1.15.0    10.0 7.4   -             -      2.7:3.7   system  -
2.0.0     10.0 7.4   -             -      2.7:3.7   system  -
2.1.0     10.1 7.6   -             -      2.7:3.7   system  -
2.2.0     10.1 7.6   -             -      3.5:3.8   system  -
2.3.0     10.1 7.6   -             -      3.5:3.8   system  -
2.4.0     11.0 8.0   -             -      3.6:3.8   system  -
2.5.0     11.2 8.1   -             -      3.6:3.9   system  -
2.6.0     11.2 8.1   -             -      3.6:3.9   system  -
2.7.0     11.2 8.1   -             -      3.7:3.9   system  -
2.8.0     11.2 8.1   -             -      3.7:3.10  system  -
2.9.0     11.2 8.1   -             -      3.7:3.10  system  -
2.10.0    11.2 8.1   -             -      3.7:3.10  system  -
2.11.0    11.2 8.1   -             -      3.7:3.10  system  -
2.12.0    11.8 8.6   -             -      3.8:3.11  system  -
2.13.0    11.8 8.6   -             -      3.8:3.11  system  -
2.14.0    11.8 8.7   -             -      3.9:3.11  extra   -
2.15.0    12.2 8.9   -             -      3.9:3.11  extra   -
2.16.1    12.3 8.9   -             -      3.9:3.12  extra   -
2.17.0    12.3 8.9   -             -      3.9:3.12  extra   -
2.18.0    12.5 9.3   -             -      3.9:3.12  extra   -
2.19.0    12.5 9.3   -             -      3.9:3.12  extra   -
2.20.0    12.5 9.3   -             -      3.9:3.13  extra   -
2.21.0    12.5 9.3   -             -      3.10:3.13 extra   -
)";

/// Its cuDNN is the least that it takes.
inline constexpr const char* jax = R"(
# release cuda cudnn architectures oldest python channel trust
0.4.26    12   8.9   -             5.2    3.9:   extra   -
0.4.31    12   9.1   -             5.2    3.10:  extra   -
0.4.38    12   9.1   -             5.2    3.10:  extra   -
0.5.3     12   9.1   -             5.2    3.10:  extra   -
0.6.2     12   9.8   -             5.2    3.10:  extra   -
0.7.2     12   9.8   -             5.2    3.11:  extra   -
0.8.0     12   9.8   -             5.2    3.11:  extra   -
0.8.0     13   9.8   -             7.5    3.11:  extra   -
0.9.0     12   9.8   -             5.2    3.11:  extra   -
0.9.0     13   9.8   -             7.5    3.11:  extra   -
0.10.2    12   9.8   -             5.2    3.11:  extra   -
0.10.2    13   9.8   -             7.5    3.11:  extra   -
0.11.0    12   9.8   -             5.2    3.12:  extra   -
0.11.0    13   9.8   -             7.5    3.12:  extra   -
)";

/// Only the default build of each release.
inline constexpr const char* onnxruntime = R"(
# release cuda cudnn architectures oldest python channel trust
1.0       10.0 7.6.4 -             -      -      system  -
1.1       10.0 7.6.4 -             -      -      system  -
1.2       10.1 7.6.5 -             -      -      system  -
1.3       10.1 7.6.5 -             -      -      system  -
1.4       10.1 7.6.5 -             -      -      system  -
1.5       10.2 8.0.3 -             -      -      system  -
1.6       10.2 8.0.3 -             -      -      system  -
1.7       11.0 8.0.4 -             -      -      system  -
1.8       11.0 8.0.4 -             -      -      system  -
1.9       11.4 8.2.4 -             -      -      system  -
1.10      11.4 8.2.4 -             -      -      system  -
1.11      11.4 8.2.4 -             -      -      system  -
1.12      11.4 8.2.4 -             -      -      system  -
1.13      11.6 8.2.4 -             -      -      system  -
1.14      11.6 8.2.4 -             -      -      system  -
1.15      11.8 8     -             -      -      system  -
1.16      11.8 8     -             -      -      system  -
1.17      11.8 8     -             -      -      system  -
1.18      11.8 8     -             -      -      system  -
1.19      12   9     -             -      -      system  -
1.20      12   9     -             -      -      system  -
1.21      12.8 9     -             -      -      extra   -
1.22      12.8 9     -             -      -      extra   -
1.23      12.8 9     -             -      -      extra   -
1.24      12.8 9     -             -      -      extra   -
1.25      12.8 9     -             -      -      extra   -
1.26      12.8 9     -             -      -      extra   -
1.27      13.0 9     -             -      -      extra   -
1.28      13.0 9     -             -      -      extra   -
1.29      13.0 9     -             -      -      extra   -
1.30      13.0 9     -             -      -      extra   -
)";

/// Its cuDNN is the least that it takes. A channel is the suffix of the version, or "plain" for
/// none, and then the index if it has one of its own. From 3.0 it brings CUDA with it.
inline constexpr const char* paddle = R"(
# release cuda cudnn architectures oldest python   channel       trust
1.6.3     9.0  7.3   -             -      2.7:3.7  post97        -
1.6.3     10.0 7.3   -             -      2.7:3.7  post107       -
1.7.2     9.0  7.3   -             -      2.7:3.7  post97        -
1.7.2     10.0 7.3   -             -      2.7:3.7  post107       -
1.8.5     9.0  7.6   -             -      2.7:3.8  post97        -
1.8.5     10.0 7.6   -             -      2.7:3.8  post107       -
2.0.2     9.0  7.6   -             -      2.7:3.8  post90        -
2.0.2     10.0 7.6   -             -      2.7:3.8  post100       -
2.0.2     10.1 7.6   -             -      2.7:3.8  post101       -
2.0.2     10.2 7.6   -             -      2.7:3.8  plain         -
2.0.2     11.0 8.0.4 -             -      2.7:3.8  post110       -
2.1.3     10.1 7.6.5 -             3.5    3.6:3.9  post101       -
2.1.3     10.2 7.6.5 -             3.5    3.6:3.9  plain         -
2.1.3     11.0 8.0.4 -             3.5    3.6:3.9  post110       -
2.1.3     11.2 8.1.1 -             3.5    3.6:3.9  post112       -
2.2.2     10.1 7.6.5 -             3.5    3.6:3.9  post101       -
2.2.2     10.2 7.6.5 -             3.5    3.6:3.9  plain         -
2.2.2     11.0 8.0.4 -             3.5    3.6:3.9  post110       -
2.2.2     11.1 8.1.1 -             3.5    3.6:3.9  post111       -
2.2.2     11.2 8.1.1 -             3.5    3.6:3.9  post112       -
2.3.2     10.1 7.6.5 -             3.5    3.6:3.10 post101       -
2.3.2     10.2 7.6.5 -             3.5    3.6:3.10 plain         -
2.3.2     11.1 8.1.1 -             3.5    3.6:3.10 post111       -
2.3.2     11.2 8.1.1 -             3.5    3.6:3.10 post112       -
2.3.2     11.6 8.4.0 -             3.5    3.6:3.10 post116       -
2.4.2     10.2 7.6.5 -             3.5    3.6:3.10 plain         -
2.4.2     11.2 8.2.1 -             3.5    3.6:3.10 post112       -
2.4.2     11.6 8.4.0 -             3.5    3.6:3.10 post116       -
2.4.2     11.7 8.4.1 -             3.5    3.6:3.10 post117       -
2.5.2     10.2 7.6.5 -             3.5    3.7:3.11 post102       -
2.5.2     11.2 8.2.1 -             3.5    3.7:3.11 post112       -
2.5.2     11.6 8.4.0 -             3.5    3.7:3.11 post116       -
2.5.2     11.7 8.4.1 -             3.5    3.7:3.11 post117       -
2.5.2     11.8 8.6.0 -             3.5    3.7:3.11 plain         -
2.5.2     12.0 8.9.1 -             3.5    3.7:3.11 post120       -
2.6.2     11.2 8.2.1 -             3.5    3.8:3.12 post112:cu112 -
2.6.2     11.6 8.4.0 -             3.5    3.8:3.12 post116:cu116 -
2.6.2     11.7 8.4.1 -             3.5    3.8:3.12 post117:cu117 -
2.6.2     11.8 8.6.0 -             3.5    3.8:3.12 plain         -
2.6.2     12.0 8.9.1 -             3.5    3.8:3.12 post120:cu120 -
3.0.0b2   11.8 -     -             6.0    3.8:3.12 plain:cu118   -
3.0.0b2   12.3 -     -             6.0    3.8:3.12 plain:cu123   -
3.0.0     11.8 -     -             -      -        plain:cu118   weak
3.0.0     12.6 -     -             -      -        plain:cu126   weak
3.1.0     11.8 -     -             -      -        plain:cu118   weak
3.1.0     12.6 -     -             -      -        plain:cu126   weak
3.1.0     12.9 -     -             -      -        plain:cu129   weak
3.2.2     11.8 -     -             -      -        plain:cu118   weak
3.2.2     12.6 -     -             -      -        plain:cu126   weak
3.2.2     12.9 -     -             -      -        plain:cu129   weak
3.3.0     11.8 -     -             -      -        plain:cu118   weak
3.3.0     12.6 -     -             -      -        plain:cu126   weak
3.3.0     12.9 -     -             -      -        plain:cu129   weak
3.3.0     13.0 -     -             -      -        plain:cu130   weak
)";

}  // namespace detail::tables
REINS_NAMESPACE_END
