// Polls a stream or an event, and blocks on it where the driver can do that without spinning.
#pragma once

#include "../../core/error.hpp"
#include "../cpu/polling.hpp"
#include "loader.hpp"
#include "scheduling.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The work that is queued in a stream or recorded in an event, in the form that a poller waits on.
class gpu_work {
 public:
  explicit gpu_work(CUstream_st* stream) : stream_(stream) {
    // Check this first: any other query would invalidate a graph capture.
    int status = cu::not_capturing;
    const cu::result code = driver_.stream_capturing(stream, &status);
    if (code != cu::needs_newer_driver) check(driver_, code, "wait for the stream");
    if (status != cu::not_capturing) {
      throw invalid_request("a stream that is being captured runs nothing: end the capture first");
    }
  }

  explicit gpu_work(CUevent_st* event) : event_(event) {
    if (event == nullptr) throw invalid_request("cannot wait for a null event");
  }

  gpu_work(const gpu_work&) = delete;
  gpu_work& operator=(const gpu_work&) = delete;

  ~gpu_work() {
    if (owns_event_) driver_.event_destroy(event_);
  }

  [[nodiscard]] bool done() const {
    const cu::result code =
        event_ != nullptr ? driver_.event_query(event_) : driver_.stream_query(stream_);
    if (code != cu::not_ready) check(driver_, code, "wait for the GPU");
    return code == cu::success;
  }

  /// Records a blocking event in the stream, to sleep on. Work that other threads add later then
  /// does not prolong the wait. If the driver refuses, the stream itself is polled.
  void prepare_long_wait() {
    CUctx_st* context = nullptr;
    if (event_ != nullptr || driver_.stream_context(stream_, &context) != cu::success) return;
    if (driver_.context_push(context) != cu::success) return;
    cu::device device = 0;
    const bool device_known = driver_.context_device(&device) == cu::success;
    CUevent_st* marker = nullptr;
    if (driver_.event_create(&marker, cu::event_blocking | cu::event_untimed) == cu::success) {
      owns_event_ = driver_.event_record(marker, stream_) == cu::success;
      if (owns_event_) event_ = marker;
      if (!owns_event_) driver_.event_destroy(marker);
    }
    driver_.context_pop(&context);
    if (device_known) schedule_on_first_use(driver_, device);
  }

  /// The driver spins on an event that lacks the blocking flag, whatever the context's flag. There
  /// is no way to read the flags of a caller's event, so such events are polled.
  [[nodiscard]] bool can_block() const { return owns_event_; }
  void block() const { check(driver_, driver_.event_synchronize(event_), "wait for the GPU"); }

 private:
  static const cu::functions& driver_in_use() {
    if (const cu::functions* const driver = loaded_driver()) return *driver;
    throw gpu_error("cannot wait for the GPU: this process has not loaded the CUDA driver", 0);
  }

  const cu::functions& driver_ = driver_in_use();
  CUstream_st* stream_ = nullptr;
  CUevent_st* event_ = nullptr;
  bool owns_event_ = false;
};

template <class Handle>
bool wait_for_gpu(Handle* handle, const wait_setting& wait, wait_time timeout) {
  // Each thread learns from its own waits. A duplicate in another shared object does no harm.
  thread_local spin_budget budget;
  poller waiter(wait, timeout);
  gpu_work work(handle);
  return waiter.wait(work, budget);
}

}  // namespace detail
REINS_NAMESPACE_END
