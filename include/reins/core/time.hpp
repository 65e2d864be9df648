// std::chrono's durations and clocks.
#pragma once

#include <cstddef>  // Tells which standard library this is.

// From C++20, <chrono> brings calendars and streams too: a fifth of the time that reins takes to
// compile. libstdc++ keeps the rest in a header of its own, which its <mutex> includes as well.
#if defined(__GLIBCXX__) && __has_include(<bits/chrono.h>)
#include <bits/chrono.h>
#else
#include <chrono>
#endif
