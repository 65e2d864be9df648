// Policies that change how `limits` treats the others.
#pragma once

#include "plan.hpp"

REINS_NAMESPACE_BEGIN

/// Turns a shortfall into a limit_not_held exception.
struct strict {
  static void declare(plan& plan) { plan.strict = true; }
};

/// For code that does not own `main`, such as a plug-in or a Python extension: `limits` writes no
/// environment, executes nothing and makes no call that can be made only once.
struct guest {
  static void declare(plan& plan) { plan.guest = true; }
};

REINS_NAMESPACE_END
