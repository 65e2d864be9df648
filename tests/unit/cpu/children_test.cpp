// What a child of fork, or of the shell, is left with.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include <reins/cpu.hpp>
#include <reins/limits.hpp>

#include "support/observe.hpp"

using namespace support;

TEST_CASE("children inherit the budget") {
  isolated({"BLIS_JC_NT=4"}, [] {
    const reins::limits limits{reins::cpu_threads{1}};
    const char* const check =
        R"(test "$OMP_NUM_THREADS $MKL_NUM_THREADS $OPENBLAS_NUM_THREADS $REINS_THREADS:$BLIS_JC_NT" = "1 1 1 1:")";
    CHECK(std::system(check) == 0);  // NOLINT(bugprone-command-processor)
  });
}

TEMPLATE_TEST_CASE("a child forked after a region can run one", "[faiss#5206]", gnu, llvm,
                   conda_llvm, intel) {
  if (!have<TestType>()) return;
  isolated({}, [] {
    const loaded openmp(TestType::path);
    const reins::limits limits{reins::cpu_threads{2}};
    REQUIRE(openmp.region() == 2);
    const pid_t child = fork();
    if (child == 0) {
      alarm(2);
      _exit(openmp.region());
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK(WIFEXITED(status));
    CHECK(WEXITSTATUS(status) == 2);
    CHECK(openmp.region() == 2);
  });
}

TEST_CASE("a child forked after idle can be idle too") {
  if (!have<gnu>()) return;
  isolated({"OMP_NUM_THREADS=2"}, [] {
    const loaded openmp(gnu::path);
    reins::idle([] {});
    const pid_t child = fork();
    if (child == 0) {
      alarm(5);
      _exit(reins::idle([] { return 42; }));
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK(WEXITSTATUS(status) == 42);
  });
}
