// Events and waits in one GPU's primary context, whichever context the calling thread has.
#pragma once

#include <string>

#include "../../../gpu/start.hpp"
#include "../backend.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Whether the context is beyond use: a kernel or the hardware has faulted, or the process is
/// ending.
inline bool is_fatal(cu::result code) {
  constexpr cu::result fatal[] = {
      4,    // CUDA_ERROR_DEINITIALIZED
      214,  // CUDA_ERROR_ECC_UNCORRECTABLE
      220,  // CUDA_ERROR_NVLINK_UNCORRECTABLE
      226,  // CUDA_ERROR_CONTAINED
      700,  // CUDA_ERROR_ILLEGAL_ADDRESS
      702,  // CUDA_ERROR_LAUNCH_TIMEOUT
      710,  // CUDA_ERROR_ASSERT
      714,  // CUDA_ERROR_HARDWARE_STACK_ERROR
      715,  // CUDA_ERROR_ILLEGAL_INSTRUCTION
      716,  // CUDA_ERROR_MISALIGNED_ADDRESS
      717,  // CUDA_ERROR_INVALID_ADDRESS_SPACE
      718,  // CUDA_ERROR_INVALID_PC
      719,  // CUDA_ERROR_LAUNCH_FAILED
      721,  // CUDA_ERROR_TENSOR_MEMORY_LEAK
  };
  for (const cu::result each : fatal) {
    if (code == each) return true;
  }
  return false;
}

/// While any thread captures a graph, the driver by default refuses to allocate or to wait, and
/// spoils that capture. This lifts that for this thread, while it lives.
class relaxed_capture {
 public:
  explicit relaxed_capture(const cu::functions& driver) : driver_(driver) {
    const cu::result code = driver.exchange_capture_mode(&mode_);
    changed_ = code == cu::success;
    if (code != cu::needs_newer_driver && !is_fatal(code))
      check(driver, code, "relax the capture mode");
  }

  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;

  ~relaxed_capture() {
    if (changed_) driver_.exchange_capture_mode(&mode_);
  }

 private:
  const cu::functions& driver_;
  int mode_ = cu::capture_relaxed;
  bool changed_ = false;
};

/// Whose streams use the memory. That decides which GPU's default stream a null handle names.
enum class served_gpus {
  own,
  all,  ///< It names the default stream of the thread's current context, if there is one.
};

class cuda_order final : public gpu_order {
 public:
  cuda_order(cuda_index gpu, served_gpus served) : gpu_(gpu), served_(served), primary_(gpu) {}

  [[nodiscard]] const primary_context& primary() const { return primary_; }

  /// Makes a driver call in the context, and returns its result.
  template <class Call>
  [[nodiscard]] cu::result attempt(Call call) const {
    const context_scope scope = primary_.enter();
    const relaxed_capture relaxed(driver_);
    return call(driver_);
  }

  /// `action` completes "cannot ...".
  template <class Call>
  void perform(const char* action, Call call) const {
    check(driver_, attempt(call), action);
  }

  /// For a call that gives something up. With a fatal error it may have done so all the same, and
  /// must not be repeated, so that counts as done.
  template <class Call>
  void give_up(const char* action, Call call) const {
    const cu::result code = attempt(call);
    if (!is_fatal(code)) check(driver_, code, action);
  }

  void check_is_ours(CUstream_st* stream) const override {
    if (context_of(stream) == primary_.handle()) return;
    throw invalid_request("the stream is not of the primary context of GPU " +
                          std::to_string(gpu_.value()) +
                          ", where this arena is: use one arena a GPU");
  }

  [[nodiscard]] bool is_capturing(CUstream_st* stream) const override {
    const context_scope scope(driver_,
                              served_ == served_gpus::all ? context_of(stream) : primary_.handle());
    int status = cu::not_capturing;
    check(driver_, driver_.stream_capturing(stream, &status), "ask about a stream");
    return status != cu::not_capturing;
  }

  void mark(CUevent_st*& event, CUstream_st* stream) const override {
    // An event must be of its stream's context, and pinned memory serves every GPU.
    const context_scope scope(driver_, event == nullptr ? context_of(stream) : primary_.handle());
    make(event);
    check(driver_, driver_.event_record(event, stream), "record an event");
  }

  [[nodiscard]] bool mark_all(CUevent_st*& event) const override {
    const context_scope scope = primary_.enter();
    make(event);
    const cu::result code = driver_.context_record(primary_.handle(), event);
    if (code != cu::needs_newer_driver) check(driver_, code, "record the GPU's work");
    return code == cu::success;
  }

  void destroy(CUevent_st* event) const noexcept override {
    if (event == nullptr) return;
    try_twice([&] {
      const cu::result code = driver_.event_destroy(event);
      if (!is_fatal(code)) check(driver_, code, "destroy an event");
    });
  }

  [[nodiscard]] bool is_done(CUevent_st* event) const override {
    const relaxed_capture relaxed(driver_);
    const cu::result code = driver_.event_query(event);
    if (code != cu::not_ready) check(driver_, code, "ask about an event");
    return code == cu::success;
  }

  void order_after(CUstream_st* stream, CUevent_st* event) const override {
    const context_scope scope = primary_.enter();
    check(driver_, driver_.stream_wait(stream, event, 0), "order one stream after another");
  }

  void finish(CUevent_st* event) const override {
    perform("wait for the GPU", [&](auto& driver) { return driver.event_synchronize(event); });
  }

  void finish(CUstream_st* stream) const override {
    perform("wait for the GPU", [&](auto& driver) { return driver.stream_synchronize(stream); });
  }

  void finish_all() const override {
    perform("wait for the GPU", [](auto& driver) { return driver.context_synchronize(); });
  }

 private:
  [[nodiscard]] CUctx_st* context_of(CUstream_st* stream) const {
    CUctx_st* context = nullptr;
    cu::result code = cu::invalid_context;
    if (served_ == served_gpus::all) code = driver_.stream_context(stream, &context);
    if (code == cu::invalid_context) {
      const context_scope scope = primary_.enter();
      code = driver_.stream_context(stream, &context);
    }
    check(driver_, code, "find a stream's context");
    return context;
  }

  void make(CUevent_st*& event) const {
    if (event != nullptr) return;
    CUevent_st* made = nullptr;
    check(driver_, driver_.event_create(&made, cu::event_blocking | cu::event_untimed),
          "make an event");
    event = made;
  }

  cuda_index gpu_;
  served_gpus served_;
  primary_context primary_;
  const cu::functions& driver_ = primary_.driver();
};

}  // namespace detail
REINS_NAMESPACE_END
