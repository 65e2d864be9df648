// Calls that are made just before each fork, for as long as an object lives.
#pragma once

#include "platform.hpp"

#include <pthread.h>

#include <atomic>

REINS_NAMESPACE_BEGIN
namespace detail {

/// While this lives, the thread that forks calls `function(1)` first.
///
/// pthread_atfork cannot take a handler back, so one handler walks a table. The table has no lock,
/// which a fork could leave held. A second copy of it, in another shared object, does no harm.
class before_fork {
 public:
  using function = int(int);

  explicit before_fork(function* call) {
    static const bool installed = ::pthread_atfork(&call_all, nullptr, nullptr) == 0;
    if (!installed) return;
    for (std::atomic<function*>& slot : slots) {
      function* empty = nullptr;
      if (slot.compare_exchange_strong(empty, call)) {
        slot_ = &slot;
        return;
      }
    }
  }

  before_fork(const before_fork&) = delete;
  before_fork& operator=(const before_fork&) = delete;

  ~before_fork() {
    if (slot_ != nullptr) slot_->store(nullptr);
  }

  [[nodiscard]] bool registered() const { return slot_ != nullptr; }

 private:
  static void call_all() {
    for (const std::atomic<function*>& slot : slots) {
      if (function* const call = slot.load()) call(1);
    }
  }

  static inline std::atomic<function*> slots[64] = {};
  std::atomic<function*>* slot_ = nullptr;
};

}  // namespace detail
REINS_NAMESPACE_END
