#include <sys/resource.h>

#include <algorithm>
#include <random>

#include "gpu/stand_in/mapping.hpp"

using namespace harness;

namespace {

long peak_resident_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

/// What becomes of work that `submit` queues on a granule, if `meanwhile` comes before it ends.
CUresult fate(const std::function<void(CUdeviceptr)>& submit,
              const std::function<void(CUdeviceptr)>& meanwhile) {
  start_context(CU_CTX_SCHED_BLOCKING_SYNC);
  const CUdeviceptr start = mapped_range(1);
  submit(start);
  meanwhile(start);
  const CUresult result = REINS_CALL(cuStreamSynchronize, nullptr);
  CHECK(REINS_CALL(cuStreamQuery, nullptr) == result);
  REINS_OK(cuDevicePrimaryCtxRelease, 0);
  return result;
}

void hold_stream() { REQUIRE(launch(delay_kernel(), a_while) == 0); }

void unmap(CUdeviceptr start) { REINS_OK(cuMemUnmap, start, granule); }

void fill_late(CUdeviceptr start) {
  hold_stream();
  REINS_OK(cuMemsetD8Async, start, 0, 1, nullptr);
}

}  // namespace

TEST_CASE("copies and fills across the stand-in's mappings agree with the host's") {
  on_machine("", [] {
    start_context();
    constexpr std::size_t size = 256;
    const CUdeviceptr window = mapped_range(2) + granule - size / 2;
    std::vector<unsigned char> expected(size, 0xa5);
    std::vector<unsigned char> found(size);
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
    for (int step = 0; step < 1000; ++step) {
      const std::size_t length = 4 * (1 + random() % 16);
      const std::size_t to = random() % (size - length + 1);
      const std::size_t from = random() % (size - length + 1);
      const auto value = static_cast<unsigned>(random());
      if (step % 4 == 0) {
        std::generate_n(&expected[to], length,
                        [&] { return static_cast<unsigned char>(random()); });
        REINS_OK(cuMemcpyHtoD, window + to, &expected[to], length);
      } else if (step % 4 == 1) {
        std::fill_n(&expected[to], length - 1, static_cast<unsigned char>(value));
        REINS_OK(cuMemsetD8, window + to, static_cast<unsigned char>(value), length - 1);
      } else if (step % 4 == 2) {
        for (std::size_t i = 0; i < length; ++i) {
          expected[to / 4 * 4 + i] = static_cast<unsigned char>(value >> (8 * (i % 4)));
        }
        REINS_OK(cuMemsetD32, window + to / 4 * 4, value, length / 4);
      } else if (to + length <= from || from + length <= to) {
        std::copy_n(&expected[from], length, &expected[to]);
        REINS_OK(cuMemcpyDtoD, window + to, window + from, length);
      }
      REINS_OK(cuMemcpyDtoH, found.data(), window, size);
      REQUIRE(found == expected);
    }
    CHECK(REINS_CALL(cuMemsetD8, window, 0, 2 * granule) == CUDA_ERROR_INVALID_VALUE);
    CHECK(REINS_CALL(cuMemcpy, window + 2 * granule, window, 1) == CUDA_ERROR_INVALID_VALUE);
  });
}

TEST_CASE("a kernel on the stand-in crosses mappings, if its own device has access") {
  on_machine("", [] {
    start_context();
    const CUdeviceptr start = mapped_range(2);
    const CUdeviceptr border = start + granule;
    const std::string store_both = "st.global.u32 [%rd0], 1; st.global.u32 [%rd0+4], 2;";
    REQUIRE(launch(compile(store_both), border - 4) == 0);
    CHECK(word_at(border - 4) == 1);
    CHECK(word_at(border) == 2);

    start_context(0, 1);
    REQUIRE(grant(start, granule, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, 1) == 0);
    REQUIRE(launch(increment_kernel(), border - 4) == 0);
    CHECK(word_at(border - 4) == 2);
    REQUIRE(launch(increment_kernel(), border) == 0);
    CHECK(REINS_CALL(cuStreamSynchronize, nullptr) == CUDA_ERROR_ILLEGAL_ADDRESS);
  });
}

TEST_CASE("unmapping under queued work is a sticky fault on the stand-in") {
  on_machine("", [] {
    const auto copy_late = [](CUdeviceptr start) {
      hold_stream();
      REINS_OK(cuMemcpyDtoDAsync, mapped_range(1), start, 4, nullptr);
    };
    const auto launch_late = [](CUdeviceptr start) {
      hold_stream();
      REQUIRE(launch(increment_kernel(), start) == 0);
    };
    const auto read_for_a_while = [](CUdeviceptr start) {
      REQUIRE(launch(compile("ld.global.u32 %r0, [%rd0]; mov.u64 %rd1, %globaltimer;"
                             "again: mov.u64 %rd2, %globaltimer; sub.u64 %rd2, %rd2, %rd1;"
                             "setp.lt.u64 %p, %rd2, " +
                             std::to_string(a_while) + "; @%p bra again;"),
                     start) == 0);
    };
    const auto replace = [](CUdeviceptr start) {
      unmap(start);
      attach(start, create());
    };
    const auto grant_again = [](CUdeviceptr start) { REQUIRE(grant(start, granule) == 0); };
    CHECK(fate(fill_late, grant_again) == CUDA_SUCCESS);
    CHECK(fate(read_for_a_while, grant_again) == CUDA_SUCCESS);
    CHECK(fate(fill_late, unmap) == CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK(fate(fill_late, replace) == CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK(fate(copy_late, unmap) == CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK(fate(launch_late, unmap) == CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK(fate(read_for_a_while, unmap) == CUDA_ERROR_ILLEGAL_ADDRESS);
  });
}

TEST_CASE("the stand-in holds and fills far more memory than the host has") {
  on_machine("gpu0.total_mib=81920", [] {
    start_context(CU_CTX_SCHED_BLOCKING_SYNC);
    constexpr std::size_t granules = 12'000;
    constexpr std::size_t size = granules * granule;
    const long before = peak_resident_mib();
    reserve(mib * 8 * 81920);
    const CUdeviceptr start = mapped_range(granules);
    CUdeviceptr block = 0;
    REINS_OK(cuMemAlloc, &block, size);
    REINS_OK(cuMemsetD32Async, start, 42, size / 4, nullptr);
    REINS_OK(cuMemcpyDtoDAsync, block, start, size, nullptr);
    CHECK(word_at(block + size - 4) == 42);
    CHECK(peak_resident_mib() - before < 512);
    REINS_OK(cuMemUnmap, start, size);
    CHECK(REINS_CALL(stand_in_live, "handles") == 0);
  });
}
