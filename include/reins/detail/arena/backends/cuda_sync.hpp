// The arena's events and waits, through the CUDA driver.
#pragma once

#include <string>

#include "../backend.hpp"
#include "../cleanup.hpp"
#include "cuda_caller.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Which GPUs' streams may use the memory. That decides what a null stream handle means.
enum class served_gpus {
  own,  ///< Null is the default stream of the arena's GPU.
  all,  ///< Null is the default stream of the thread's current context, if the thread has one.
};

class cuda_sync final : public gpu_sync {
 public:
  cuda_sync(const cuda_caller& caller, served_gpus served) : caller_(caller), served_(served) {}

  void check_context(CUstream_st* stream) const override {
    if (context_of(stream) == caller_.handle()) return;
    throw invalid_request("the stream is not of the primary context of GPU " +
                          std::to_string(caller_.gpu().value()) +
                          ", where this arena is: use one arena a GPU");
  }

  [[nodiscard]] bool is_capturing(CUstream_st* stream) const override {
    const context_scope scope(driver_,
                              served_ == served_gpus::all ? context_of(stream) : caller_.handle());
    int status = cu::not_capturing;
    check(driver_, driver_.stream_capturing(stream, &status), "ask about a stream");
    return status != cu::not_capturing;
  }

  void record(CUevent_st*& event, CUstream_st* stream) const override {
    // A new event must be made in its stream's context, which for pinned memory can be any GPU's.
    const context_scope scope(driver_, event == nullptr ? context_of(stream) : caller_.handle());
    create_if_null(event);
    check(driver_, driver_.event_record(event, stream), "record an event");
  }

  [[nodiscard]] bool record_all(CUevent_st*& event) const override {
    const context_scope scope = caller_.enter();
    create_if_null(event);
    const cu::result code = driver_.context_record(caller_.handle(), event);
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

  [[nodiscard]] bool is_complete(CUevent_st* event) const override {
    const relaxed_capture relaxed(driver_);
    const cu::result code = driver_.event_query(event);
    if (code != cu::not_ready) check(driver_, code, "ask about an event");
    return code == cu::success;
  }

  void stream_wait(CUstream_st* stream, CUevent_st* event) const override {
    const context_scope scope = caller_.enter();
    check(driver_, driver_.stream_wait(stream, event, 0), "order one stream after another");
  }

  void synchronize(CUevent_st* event) const override {
    caller_.call("wait for the GPU", [&](auto& driver) { return driver.event_synchronize(event); });
  }

  void synchronize(CUstream_st* stream) const override {
    caller_.call("wait for the GPU",
                 [&](auto& driver) { return driver.stream_synchronize(stream); });
  }

  void synchronize_all() const override {
    caller_.call("wait for the GPU", [](auto& driver) { return driver.context_synchronize(); });
  }

 private:
  [[nodiscard]] CUctx_st* context_of(CUstream_st* stream) const {
    CUctx_st* context = nullptr;
    cu::result code = cu::invalid_context;
    if (served_ == served_gpus::all) code = driver_.stream_context(stream, &context);
    if (code == cu::invalid_context) {
      const context_scope scope = caller_.enter();
      code = driver_.stream_context(stream, &context);
    }
    check(driver_, code, "find a stream's context");
    return context;
  }

  void create_if_null(CUevent_st*& event) const {
    if (event != nullptr) return;
    CUevent_st* made = nullptr;
    check(driver_, driver_.event_create(&made, cu::event_blocking | cu::event_untimed),
          "make an event");
    event = made;
  }

  const cuda_caller& caller_;
  served_gpus served_;
  const cu::functions& driver_ = caller_.driver();
};

}  // namespace detail
REINS_NAMESPACE_END
