// Calls that are made just before each fork, for as long as an object lives.
#pragma once

#include "platform.hpp"

#include <pthread.h>

#include <atomic>

REINS_NAMESPACE_BEGIN
namespace detail {

/// From start() until this is destroyed, a thread that forks calls `call(1)` first.
///
/// pthread_atfork cannot take a handler back, so one handler walks a table. The table has no lock,
/// which a fork could leave held. A second copy of it, in another shared object, does no harm.
class before_fork {
 public:
  using function = int(int);

  before_fork() = default;
  before_fork(const before_fork&) = delete;
  before_fork& operator=(const before_fork&) = delete;

  ~before_fork() {
    if (slot_ != nullptr) slot_->store(nullptr);
  }

  /// Whether `call` is registered now. Only the first that succeeds counts.
  bool start(function* call) {
    static const bool installed = ::pthread_atfork(&call_all, nullptr, nullptr) == 0;
    if (call == nullptr || !installed) return false;
    for (std::atomic<function*>& slot : slots) {
      function* empty = nullptr;
      if (slot_ == nullptr && slot.compare_exchange_strong(empty, call)) slot_ = &slot;
    }
    return slot_ != nullptr;
  }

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
