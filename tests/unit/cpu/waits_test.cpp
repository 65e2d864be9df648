// These count the CPU time of idle workers, which a busy machine lowers but does not raise.

#include <thread>

#include <reins/cpu.hpp>
#include <reins/limits.hpp>

#include "support/observe.hpp"
#include "support/plugins/busy.hpp"

using namespace std::chrono_literals;
using namespace support;

TEST_CASE("a spin that is negative or over a second is an error that names it") {
  CHECK_THROWS_WITH(reins::adaptive_wait{-5us}, containing("-5"));
  CHECK_THROWS_WITH(reins::adaptive_wait{2s}, containing("2000000"));
}

TEMPLATE_TEST_CASE("after a region under an active policy, a 1 s sleep costs under 50 ms",
                   "[alone][colibri#341]", gnu, llvm, conda_llvm, intel) {
  if (!have<TestType>()) return;
  isolated({"OMP_WAIT_POLICY=active"}, [] {
    const loaded openmp(TestType::path);
    const reins::limits limits{reins::relaunch{main_argv}, reins::cpu_threads{2},
                               reins::adaptive_wait{}, reins::strict{}};
    REQUIRE(openmp.region() == 2);
    CHECK(others_cpu([] { std::this_thread::sleep_for(1s); }) < 50ms);
  });
}

TEMPLATE_TEST_CASE("each wait policy sets how long OpenMP's workers spin", "[alone]", gnu, llvm,
                   conda_llvm, intel) {
  if (!have<TestType>()) return;
  const auto spin_under = [](auto wait) {
    const loaded openmp(TestType::path);
    const reins::limits limits{reins::relaunch{main_argv}, reins::cpu_threads{2}, wait,
                               reins::strict{}};
    return spin_after([&] { openmp.region(); }, 60ms);
  };
  isolated({}, [&] { CHECK(spin_under(reins::sleep_wait{}) < 0.3); });
  isolated({}, [&] { CHECK(spin_under(reins::adaptive_wait{}) < 1.5); });
  isolated({}, [] {
    const loaded openmp(TestType::path);
    const reins::limits limits{reins::relaunch{main_argv}, reins::cpu_threads{2},
                               reins::spin_wait{}, reins::strict{}};
    CHECK(spins_through([&] { openmp.region(); }, 400ms));
  });
}

TEMPLATE_TEST_CASE("a running team takes a new spin, on new threads too, and gets its own back",
                   "[alone]", llvm, conda_llvm, intel) {
  if (!have<TestType>()) return;
  isolated({"OMP_NUM_THREADS=2", "KMP_BLOCKTIME=900"}, [] {
    const loaded openmp(TestType::path);
    const auto spins = [&] { return spins_through([&] { openmp.region(); }, 150ms); };
    CHECK(spins());
    {
      const reins::limits outer{reins::guest{}, reins::adaptive_wait{}, reins::strict{}};
      CHECK_FALSE(spins());
      {
        // The workers are asleep by now: a spin of "infinite" would never wake them.
        const reins::limits inner{reins::guest{}, reins::spin_wait{}, reins::strict{}};
        CHECK(spins());
      }
      CHECK_FALSE(spins());
      on_new_thread([&] { CHECK_FALSE(spins()); });
    }
    CHECK(openmp.ask("kmp_get_blocktime") == 900);
    CHECK(spins());
  });
}

TEST_CASE("a thread that used LLVM OpenMP before limits takes the spin when adopted") {
  if (!have<llvm>()) return;
  isolated({}, [] {
    const loaded openmp(llvm::path);
    REQUIRE(openmp.ask("kmp_get_blocktime") >= 0);
    openmp.find<void(int)>("kmp_set_blocktime")(200);
    std::optional<reins::limits> limits;
    on_new_thread([&] { limits.emplace(reins::sleep_wait{}); });
    CHECK(openmp.ask("kmp_get_blocktime") == 200);
    limits->adopt_thread();
    CHECK(openmp.ask("kmp_get_blocktime") == 0);
  });
}

TEST_CASE("GNU OpenMP's spin is a shortfall without a relaunch, with its remedies") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    const loaded openmp(gnu::path);
    const reins::limits limits{reins::adaptive_wait{}};
    const reins::report_line line = line_of(limits.report(), gnu::name, "wait");
    CHECK(line.outcome == reins::outcome::fell_short);
    CHECK_THAT(line.remedy, containing("relaunch") && containing("idle") &&
                                containing("with GOMP_SPINCOUNT=" + *variable("GOMP_SPINCOUNT")));
  });
  for (const char* enough : {"OMP_WAIT_POLICY=PASSIVE", "GOMP_SPINCOUNT=1k"}) {
    isolated({enough}, [] {
      const loaded openmp(gnu::path);
      CHECK(reins::limits{reins::adaptive_wait{}}.report().all_held());
    });
  }
}

TEST_CASE("OpenBLAS's idle pool stays under a tenth of a core", "[alone][OpenBLAS#5171]") {
  if (!have(path_of("OPENBLAS_PTHREADS"), "OpenBLAS")) return;
  isolated({"OPENBLAS_NUM_THREADS=2"}, [] {
    const loaded blas(path_of("OPENBLAS_PTHREADS"));
    const reins::limits limits{reins::adaptive_wait{}};
    CHECK(spins_through([&] { blas.multiply(200); }, 10ms));
    CHECK_THAT(line_of(limits.report(), "OpenBLAS", "wait").remedy,
               containing("with OPENBLAS_THREAD_TIMEOUT="));
  });
  isolated({}, [] {
    const loaded blas(path_of("OPENBLAS_PTHREADS"));
    const reins::limits limits{reins::relaunch{main_argv}, reins::cpu_threads{2},
                               reins::adaptive_wait{}, reins::strict{}};
    CHECK(spin_after([&] { blas.multiply(200); }, 100ms) < 2);
  });
}

// The time that this saves is in the benchmarks.
TEST_CASE("OpenBLAS's pool does not spin through OpenMP's turn", "[alone][OpenBLAS#3187]") {
  if (!have(path_of("OPENBLAS_PTHREADS"), "OpenBLAS") || !have<gnu>()) return;
  isolated({}, [] {
    const loaded blas(path_of("OPENBLAS_PTHREADS"));
    const loaded openmp(gnu::path);
    const reins::limits limits{reins::relaunch{main_argv}, reins::cpu_threads{2},
                               reins::adaptive_wait{}, reins::strict{}};
    const auto cpu_of = [](const reins::cpu_usage& usage, int id) {
      for (const reins::thread_usage& thread : usage.threads) {
        if (thread.id == id) return thread.cpu;
      }
      return std::chrono::nanoseconds{};
    };
    reins::cpu_meter meter;
    for (int round = 0; round < 3; ++round) blas.multiply();
    const auto busiest = meter.lap().threads;
    const int blas_worker = busiest.at(busiest[0].id == support::process_id() ? 1 : 0).id;
    for (int round = 0; round < 5; ++round) {
      blas.multiply();
      meter.lap();
      openmp.region([] { stay_busy(30ms); });
      CHECK(cpu_of(meter.lap(), blas_worker) < 2ms);
    }
  });
}

TEMPLATE_TEST_CASE("workers in an endless spin stop when it is lowered or undone", "[alone]", llvm,
                   conda_llvm, intel) {
  if (!have<TestType>()) return;
  isolated({"OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=active"}, [] {
    const loaded openmp(TestType::path);
    openmp.region();
    const reins::limits limits{reins::cpu_threads{1}, reins::sleep_wait{}};
    CHECK_FALSE(spins_through([] {}, 200ms));
  });
  isolated({"OMP_NUM_THREADS=2", "KMP_BLOCKTIME=1"}, [] {
    const loaded openmp(TestType::path);
    {
      const reins::limits limits{reins::spin_wait{}};
      openmp.region();
    }
    CHECK_FALSE(spins_through([] {}, 200ms));
  });
}
