// The events and waits that an arena needs from a GPU.
#pragma once

#include "../driver/cuda_abi.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// An interface, so that a host arena compiles without the CUDA driver's loader. Every function
/// but destroy() throws gpu_error if the driver fails.
class gpu_sync {
 public:
  gpu_sync() = default;
  gpu_sync(const gpu_sync&) = delete;
  gpu_sync& operator=(const gpu_sync&) = delete;
  virtual ~gpu_sync() = default;

  /// Throws invalid_request if `stream` is of another context, which record_all() and
  /// synchronize_all() would not cover.
  virtual void check_context(CUstream_st* stream) const = 0;
  [[nodiscard]] virtual bool is_capturing(CUstream_st* stream) const = 0;

  /// Records the work queued on `stream` so far in `event`. A null event is created first.
  virtual void record(CUevent_st*& event, CUstream_st* stream) const = 0;
  /// The same for the work of all streams. False if the driver is too old for that.
  [[nodiscard]] virtual bool record_all(CUevent_st*& event) const = 0;
  /// Ignores null.
  virtual void destroy(CUevent_st* event) const noexcept = 0;

  [[nodiscard]] virtual bool is_complete(CUevent_st* event) const = 0;
  /// Makes later work on `stream` wait for `event`. It does not block the host.
  virtual void stream_wait(CUstream_st* stream, CUevent_st* event) const = 0;

  // These block the host.
  virtual void synchronize(CUevent_st* event) const = 0;
  virtual void synchronize(CUstream_st* stream) const = 0;
  virtual void synchronize_all() const = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
