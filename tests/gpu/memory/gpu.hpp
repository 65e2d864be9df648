// A GPU as a program uses it beside an arena, by the driver's own calls. It works on any driver.
#pragma once

#include <chrono>
#include <cstddef>

#include "support/real_api.hpp"
#include "support/sizes.hpp"

namespace support {

inline CUdeviceptr address(const void* block) { return reinterpret_cast<CUdeviceptr>(block); }

/// Starts CUDA and makes a GPU's primary context current on this thread, for good.
inline CUcontext enter_gpu(int index) {
  must(cu().cuInit(0));
  CUdevice device = 0;
  must(cu().cuDeviceGet(&device, index));
  CUcontext context = nullptr;
  must(cu().cuDevicePrimaryCtxRetain(&context, device));
  must(cu().cuCtxSetCurrent(context));
  return context;
}

/// The macro has a cast that the warnings forbid.
inline CUstream per_thread_stream() {
  return reinterpret_cast<CUstream>(2);  // NOLINT(performance-no-int-to-ptr)
}

/// It does not synchronise with the default stream, and may end with work queued.
class stream {
 public:
  stream() { must(cu().cuStreamCreate(&handle_, CU_STREAM_NON_BLOCKING)); }
  stream(const stream&) = delete;
  stream& operator=(const stream&) = delete;
  ~stream() { cu().cuStreamDestroy(handle_); }

  operator CUstream() const { return handle_; }

 private:
  CUstream handle_ = nullptr;
};

/// Queues a store of `word` to all of a block.
inline void fill(void* block, std::size_t bytes, unsigned word, CUstream on) {
  must(cu().cuMemsetD32Async(address(block), word, bytes / 4, on));
}

/// Waits for all of the current context's work, and reads.
inline unsigned word_at(const void* block, std::size_t offset = 0) {
  must(cu().cuCtxSynchronize());
  unsigned word = 0;
  must(cu().cuMemcpy(address(&word), address(block) + offset, sizeof word));
  return word;
}

/// A store that is still queued when the next few calls are made, unless the machine is very slow.
/// Whatever is not ordered after it loses its bytes to it, or its memory under it.
class late_store {
 public:
  static constexpr unsigned word = 0xdeadbeef;

  void enqueue(void* block, std::size_t bytes, CUstream on) const {
    delay(on);
    fill(block, bytes, word, on);
  }

  void delay(CUstream on) const { kernel_.enqueue(on, std::chrono::milliseconds(30)); }

 private:
  work_kernel kernel_;
};

class graph {
 public:
  graph() = default;
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;

  ~graph() {
    if (runnable_ != nullptr) cu().cuGraphExecDestroy(runnable_);
  }

  /// Captures what `queue_work` puts on `on`, in the strictest mode. Throws if that was spoiled.
  template <class Work>
  void record(CUstream on, Work queue_work) {
    must(cu().cuStreamBeginCapture(on, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUgraph captured = nullptr;
    try {
      queue_work();
    } catch (...) {
      if (cu().cuStreamEndCapture(on, &captured) == CUDA_SUCCESS) cu().cuGraphDestroy(captured);
      throw;
    }
    must(cu().cuStreamEndCapture(on, &captured));
    must(cu().cuGraphInstantiateWithFlags(&runnable_, captured, 0));
    must(cu().cuGraphDestroy(captured));
  }

  void launch(CUstream on) const { must(cu().cuGraphLaunch(runnable_, on)); }

 private:
  CUgraphExec runnable_ = nullptr;
};

inline bool overlap(const void* first, std::size_t first_bytes, const void* second,
                    std::size_t second_bytes) {
  return address(first) < address(second) + second_bytes &&
         address(second) < address(first) + first_bytes;
}

}  // namespace support
