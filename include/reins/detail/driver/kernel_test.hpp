// The kernel behind run_test_kernel, and the driver calls that run it.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "../../gpu/waits.hpp"
#include "contexts.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// out[i] = i * 2654435761 + seed. As PTX of an old version, every driver compiles it for any GPU.
inline constexpr const char* test_kernel_ptx = R"(
.version 6.0
.target sm_30
.address_size 64

.visible .entry reins_test(.param .u64 out, .param .u32 seed)
{
  .reg .b32 %r<3>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [out];
  ld.param.u32 %r0, [seed];
  cvta.to.global.u64 %rd0, %rd0;
  mov.u32 %r1, %tid.x;
  mad.lo.u32 %r2, %r1, 2654435761, %r0;
  mul.wide.u32 %rd1, %r1, 4;
  add.u64 %rd0, %rd0, %rd1;
  st.global.u32 [%rd0], %r2;
  ret;
}
)";

class kernel_test {
 public:
  explicit kernel_test(cuda_index gpu) : primary_(gpu), scope_(primary_.enter()) {}

  ~kernel_test() {
    if (hung_) {  // Freeing anything would wait for the kernel.
      primary_.abandon();
      return;
    }
    if (out_ != 0) driver_.deallocate(out_);
    if (stream_ != nullptr) driver_.stream_destroy(stream_);
    if (module_ != nullptr) driver_.module_unload(module_);
  }

  /// Returns what went wrong, or an empty text. Throws gpu_error if a driver call fails.
  std::string run(wait_time timeout) {
    constexpr std::uint32_t threads = 64;
    std::uint32_t values[threads] = {};
    // New each time, so that what an earlier run left in the memory does not pass.
    auto seed =
        static_cast<std::uint32_t>(std::chrono::steady_clock::now().time_since_epoch().count());

    CUfunc_st* kernel = nullptr;
    void* arguments[] = {&out_, &seed};
    need(driver_.module_load(&module_, test_kernel_ptx), "compile the kernel");
    need(driver_.module_function(&kernel, module_, "reins_test"), "find the kernel");
    need(driver_.stream_create(&stream_, cu::stream_non_blocking), "make a stream");
    need(driver_.allocate(&out_, sizeof values), "allocate on the GPU");
    need(driver_.launch(kernel, 1, 1, 1, threads, 1, 1, 0, stream_, arguments, nullptr),
         "launch the kernel");
    hung_ = !wait_for_stream(stream_, timeout, adaptive_wait{});
    if (hung_) return "the kernel did not finish in time";
    need(driver_.copy_to_host(values, out_, sizeof values, stream_), "copy the result");
    wait_for_stream(stream_, adaptive_wait{});

    for (std::uint32_t i = 0; i < threads; ++i) {
      if (values[i] != i * 2654435761U + seed) {
        return "the kernel ran, but its thread " + std::to_string(i) + " got a wrong result";
      }
    }
    return {};
  }

 private:
  void need(cu::result code, const char* action) const { check(driver_, code, action); }

  primary_context primary_;
  context_scope scope_;
  const cu::functions& driver_ = primary_.driver();
  CUmod_st* module_ = nullptr;
  CUstream_st* stream_ = nullptr;
  cu::address out_ = 0;
  bool hung_ = false;
};

}  // namespace detail
REINS_NAMESPACE_END
