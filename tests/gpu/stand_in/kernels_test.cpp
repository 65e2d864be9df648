#include <array>

#include "gpu/stand_in/harness.hpp"

using harness::compile;
using harness::launch;
using harness::on_machine;

namespace {

CUdeviceptr allocate(std::size_t size) {
  CUdeviceptr block = 0;
  REINS_OK(cuMemAlloc, &block, size);
  return block;
}

/// Thread i stores 3i + 1 in word i.
CUfunction counting_kernel() {
  return compile(R"(
    mov.u32 %r0, %ctaid.x;  // a comment
    mov.u32 %r1, %ntid.x;   /* another */
    mov.u32 %r2, %tid.x;
    mad.lo.u32 %r0, %r0, %r1, %r2;
    cvta.to.global.u64 %rd0, %rd0;
    mul.wide.u32 %rd1, %r0, 4;
    add.u64 %rd0, %rd0, %rd1;
    mad.lo.u32 %r0, %r0, 3, 1;
    st.global.u32 [%rd0], %r0;)");
}

std::array<unsigned, 6> count_to_six() {
  std::array<unsigned, 6> words{};
  const CUdeviceptr block = allocate(sizeof words);
  REQUIRE(launch(counting_kernel(), block, nullptr, 2, 3) == 0);
  REINS_OK(cuMemcpyDtoH, words.data(), block, sizeof words);
  return words;
}

CUresult load(const std::string& text) {
  CUmodule loaded = nullptr;
  return REINS_CALL(cuModuleLoadData, &loaded, text.c_str());
}

}  // namespace

TEST_CASE("the stand-in runs every thread of a kernel, and can corrupt its stores") {
  on_machine("", [] {
    harness::start_context();
    const std::array<unsigned, 6> expected{1, 4, 7, 10, 13, 16};
    CHECK(count_to_six() == expected);
    REINS_CALL(stand_in_set, "wrong_results=1");
    CHECK(count_to_six() != expected);
  });
}

TEST_CASE("the stand-in's arithmetic minds width and sign") {
  on_machine("", [] {
    harness::start_context();
    const CUdeviceptr block = allocate(8);
    const auto result = [&](const std::string& code) {
      std::int64_t value = 0;
      REQUIRE(launch(compile("mov.u32 %r0, -8;" + code + "st.global.u64 [%rd0], %rd1;"), block) ==
              0);
      REINS_OK(cuMemcpyDtoH, &value, block, sizeof value);
      return value;
    };
    CHECK(result("cvt.s64.s32 %rd1, %r0;") == -8);
    CHECK(result("cvt.u64.u32 %rd1, %r0;") == 0xfffffff8);
    CHECK(result("mul.wide.s32 %rd1, %r0, 3;") == -24);
    CHECK(result("add.u32 %r0, %r0, 9; cvt.u64.u32 %rd1, %r0;") == 1);
    CHECK(result("shr.s32 %r0, %r0, 1; cvt.s64.s32 %rd1, %r0;") == -4);
    CHECK(result("shr.u32 %r0, %r0, 28; cvt.s64.s32 %rd1, %r0;") == 15);
    CHECK(result("shl.b32 %r0, %r0, 32; cvt.u64.u32 %rd1, %r0;") == 0);
    CHECK(result("setp.gt.s32 %p, %r0, 0; mov.u64 %rd1, 1; @!%p mov.u64 %rd1, 2;") == 2);
    CHECK(result("setp.gt.u32 %p, %r0, 0; mov.u64 %rd1, 1; @!%p mov.u64 %rd1, 2;") == 1);
    CHECK(result("st.global.u32 [%rd0+4], %r0; ld.global.s32 %rd1, [%rd0+4];") == -8);
  });
}

TEST_CASE("the stand-in rejects PTX that is wrong, or too new for the device or driver") {
  on_machine("gpu0.capability=7.5;cuda=12000", [] {
    harness::start_context();
    for (const char* body : {"add.f32 %r0, %r0, %r0;", "add.u32 %r0, %r0, %rd0;", "bra nowhere;",
                             "mov.u32 %r8, 0;", "xor.u32 %r0, %r0, 1;", "mov.u32 %r0, 0"}) {
      INFO(body);
      CHECK(load(harness::ptx_around(body)) == CUDA_ERROR_INVALID_PTX);
    }
    CHECK(load(".version 8.0 .target sm_75 .address_size 64") == CUDA_SUCCESS);
    CHECK(load(".version 8.0 .target sm_80 .address_size 64") == CUDA_ERROR_INVALID_PTX);
    CHECK(load(".version 8.1 .target sm_75 .address_size 64") == 222);
  });
}

TEST_CASE("an access out of bounds on the stand-in is a late and sticky error") {
  on_machine("", [] {
    harness::start_context();
    CUfunction kernel = counting_kernel();
    CUdeviceptr block = allocate(20);
    CHECK(launch(kernel, block, nullptr, 1, 1025) == CUDA_ERROR_INVALID_VALUE);
    CHECK(launch(kernel, block, nullptr, 2, 3) == CUDA_SUCCESS);
    CHECK(REINS_CALL(cuCtxSynchronize, ) == CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK(REINS_CALL(cuMemAlloc, &block, 4) == CUDA_ERROR_ILLEGAL_ADDRESS);
    REINS_OK(cuDevicePrimaryCtxRelease, 0);
    harness::start_context();
    CHECK(REINS_CALL(cuCtxSynchronize, ) == CUDA_SUCCESS);
  });
}

TEST_CASE("a loop on the stand-in's timer takes the time it asks for") {
  on_machine("", [] {
    harness::start_context(CU_CTX_SCHED_BLOCKING_SYNC);
    CUfunction delay = harness::delay_kernel();
    CUevent start = nullptr;
    CUevent end = nullptr;
    REINS_OK(cuEventCreate, &start, 0);
    REINS_OK(cuEventCreate, &end, 0);
    for (const std::uint64_t nanoseconds : {20'000U, 777'777U, 50'000'000U}) {
      // The first kernel holds the rest back, so that the host's pace is not measured.
      REQUIRE(launch(delay, 200'000'000) == 0);
      REINS_OK(cuEventRecord, start, nullptr);
      REQUIRE(launch(delay, nanoseconds) == 0);
      REINS_OK(cuEventRecord, end, nullptr);
      REINS_OK(cuStreamSynchronize, nullptr);
      float milliseconds = 0;
      REINS_OK(cuEventElapsedTime, &milliseconds, start, end);
      const double ratio =
          static_cast<double>(milliseconds) * 1e6 / static_cast<double>(nanoseconds);
      CHECK(ratio > 0.9999);
      CHECK(ratio < 1.01);
    }
  });
}
