// Work on oneTBB, through its own headers.

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#include <reins/detail/runtimes/tbb.hpp>

#include "busy.hpp"

static_assert(sizeof(reins::detail::tbb_control) == sizeof(tbb::global_control));
static_assert(tbb::global_control::max_allowed_parallelism == 0);

#pragma GCC visibility push(default)
extern "C" {

void pool_work() {
  tbb::parallel_for(0, 64, [](int) { support::stay_busy(); });
}

int pool_threads() {
  using control = tbb::global_control;
  return static_cast<int>(control::active_value(control::max_allowed_parallelism));
}
}
#pragma GCC visibility pop
