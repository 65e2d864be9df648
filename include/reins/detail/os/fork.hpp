// Fork handlers, and detecting a fork. posix/fork.hpp has the contracts.
#pragma once

#include "platform.hpp"
#include "posix/fork.hpp"

#if REINS_OS_WINDOWS

REINS_NAMESPACE_BEGIN
namespace detail {

// Windows has no fork, so these do nothing.

struct before_fork {
  using function = int(int);
  bool start(function* /*call*/) { return true; }
};

inline void around_every_fork(void (* /*before*/)(), void (* /*after*/)()) {}

struct fork_watch {
  [[nodiscard]] bool forked() const { return false; }
};

struct fork_barrier {
  template <class Call>
  static void unless_forking(const Call& call) {
    call();
  }
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
