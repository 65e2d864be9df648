// The two ways in which reins starts CUDA: as a policy, and to use one GPU.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "../core/error.hpp"
#include "../core/policy.hpp"
#include "../detail/driver/scheduling.hpp"
#include "driver.hpp"
#include "index.hpp"
#include "view.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Throws gpu_error if there is no driver, or it does not start.
inline const cu::functions& start_driver() {
  const cu::functions* const driver = open_driver();
  if (driver == nullptr) {
    throw gpu_error("cannot use a GPU: found " + find_driver().text() +
                        ". Install NVIDIA's driver, or start the container with its GPUs",
                    0);
  }
  check(*driver, driver->init(0), "start CUDA");
  return *driver;
}

/// Throws invalid_request, with the valid choices, if CUDA shows no such GPU.
inline cu::device device_at(const cu::functions& driver, cuda_index gpu) {
  int count = 0;
  check(driver, driver.device_count(&count), "count the GPUs");
  if (gpu.value() >= count) {
    throw invalid_request("there is no GPU " + std::to_string(gpu.value()) + ": CUDA shows " +
                          (count == 1 ? "only GPU 0" : "GPUs 0 to " + std::to_string(count - 1)));
  }
  cu::device device = 0;
  check(driver, driver.device_at(&device, gpu.value()), "find the GPU");
  return device;
}

/// Whether anything in this process has made the GPU's primary context. It makes none.
inline bool has_primary_context(const cu::functions& driver, cu::device device) {
  unsigned flags = 0;
  int active = 0;
  return driver.primary_state(device, &flags, &active) == cu::success && active != 0;
}

/// Which GPU each index is, which is certain once CUDA has started.
inline void report_started_gpus(context& context) {
  gpu_list list = list_gpus();
  const gpu_view view = current_gpu_view(list);
  for (std::size_t i = 0; view.settled() && i < view.gpus.size(); ++i) {
    context.report(
        {"GPU " + std::to_string(i), "", "", describe_gpu(list.gpus[*view.gpus[i].position])});
  }
}

/// Makes a context current on this thread while it lives.
class context_scope {
 public:
  context_scope(const cu::functions& driver, CUctx_st* context) : driver_(driver) {
    check(driver, driver.context_push(context), "enter the GPU's context");
  }

  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;

  ~context_scope() {
    CUctx_st* popped = nullptr;
    driver_.context_pop(&popped);
  }

 private:
  const cu::functions& driver_;
};

/// Starts CUDA, and keeps a GPU's primary context alive while it lives.
class primary_context {
 public:
  explicit primary_context(cuda_index gpu)
      : driver_(start_driver()), device_(device_at(driver_, gpu)) {
    schedule_on_first_use(driver_, device_);
    check(driver_, driver_.primary_retain(&context_, device_),
          ("make a context on GPU " + std::to_string(gpu.value())).c_str());
  }

  primary_context(const primary_context&) = delete;
  primary_context& operator=(const primary_context&) = delete;

  ~primary_context() {
    if (context_ != nullptr && driver_.primary_release(device_) == cu::needs_newer_driver) {
      driver_.old_primary_release(device_);
    }
  }

  [[nodiscard]] const cu::functions& driver() const { return driver_; }
  [[nodiscard]] cu::device device() const { return device_; }
  [[nodiscard]] CUctx_st* handle() const { return context_; }
  [[nodiscard]] context_scope enter() const { return {driver_, context_}; }

  /// Keeps it for good. Releasing a context waits for its work, which may never end.
  void abandon() { context_ = nullptr; }

 private:
  const cu::functions& driver_;
  cu::device device_;
  CUctx_st* context_ = nullptr;
};

}  // namespace detail

/// Starts CUDA once the mask is in place, so that the wait policy reaches each visible GPU before a
/// framework uses one. It makes no context. Starting CUDA can hang, fixes the mask, and leaves it
/// unusable in children that are forked later. No driver, or no GPU, is a note in the report.
struct start_cuda {
  static void check(const plan& plan) {
    if (plan.guest) {
      throw invalid_request(
          "start_cuda cannot be undone, and a guest makes no such call: keep one");
    }
  }

  static void apply(stage::permanent, context& context) {
    namespace cu = detail::cu;
    const driver_info found = find_driver();
    report_line line{"CUDA", "start", "", "not started: found " + found.text()};
    if (found.usable()) {
      const cu::functions& driver = *detail::open_driver();
      const cu::result code = driver.init(0);
      if (code != cu::no_device) detail::check(driver, code, "start CUDA");
      line.actual = (code == cu::success ? "done, on " : "no GPU is visible to ") + found.text();
      line.permanent = true;
    }
    context.report(std::move(line));
    if (detail::started_driver() != nullptr) detail::report_started_gpus(context);
  }
};

/// Starts CUDA, gives `gpu` the wait policy in force, and makes its primary context, the one that
/// the runtime API uses, current on this thread. Destroy it on the same thread. If nothing else has
/// used the GPU by then, that frees the context and all in it.
class gpu_context {
 public:
  /// Throws gpu_error if CUDA or the GPU does not work, and invalid_request if there is no such
  /// GPU.
  explicit gpu_context(cuda_index gpu) : primary_(gpu), scope_(primary_.enter()) {}

 private:
  detail::primary_context primary_;
  detail::context_scope scope_;
};

REINS_NAMESPACE_END
