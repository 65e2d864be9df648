// Waits for a stream or an event, as quietly as the wait policy says.
#pragma once

#include <chrono>
#include <type_traits>

#include "../core/wait.hpp"
#include "../cpu/inherited_wait.hpp"
#include "../detail/driver/gpu_work.hpp"

REINS_NAMESPACE_BEGIN

/// The wait policy of the current `limits`, or adaptive_wait if there is none. It is read from
/// REINS_WAIT, so it does not see the policy of a `guest`, which writes no variables.
struct current_wait {
  [[nodiscard]] static wait_setting setting() { return inherited_wait::setting(); }
};

/// Returns once the work that is in `stream` now has finished. Null is the legacy default stream of
/// the current context. Throws gpu_error if the work failed. Thread-safe.
///
/// Unless `wait` is spin_wait, a long wait parks this thread's OpenMP workers, as idle() does.
template <class Wait = current_wait, class = std::enable_if_t<detail::is_wait_policy<Wait>>>
void wait_for_stream(CUstream_st* stream, Wait wait = {}) {
  detail::wait_for_gpu(stream, wait.setting(), detail::endless_wait);
}

/// With a deadline: false if the work is still running after `timeout`. It is not cancelled.
template <class Wait = current_wait>
[[nodiscard]] bool wait_for_stream(CUstream_st* stream, std::chrono::duration<double> timeout,
                                   Wait wait = {}) {
  static_assert(detail::is_wait_policy<Wait>, "reins: give adaptive_wait, spin_wait or sleep_wait");
  return detail::wait_for_gpu(stream, wait.setting(), timeout);
}

/// Like wait_for_stream, for the work that `event` has recorded, whatever the event's flags.
template <class Wait = current_wait, class = std::enable_if_t<detail::is_wait_policy<Wait>>>
void wait_for_event(CUevent_st* event, Wait wait = {}) {
  detail::wait_for_gpu(event, wait.setting(), detail::endless_wait);
}

template <class Wait = current_wait>
[[nodiscard]] bool wait_for_event(CUevent_st* event, std::chrono::duration<double> timeout,
                                  Wait wait = {}) {
  static_assert(detail::is_wait_policy<Wait>, "reins: give adaptive_wait, spin_wait or sleep_wait");
  return detail::wait_for_gpu(event, wait.setting(), timeout);
}

REINS_NAMESPACE_END
