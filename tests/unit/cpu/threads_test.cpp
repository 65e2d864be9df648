#include <memory>

#include <reins/cpu.hpp>
#include <reins/limits.hpp>

#include "support/observe.hpp"

using namespace support;

namespace {

int budget_on_16_cpus(std::optional<int> asked, const std::vector<reins::detail::variable>& set) {
  reins::detail::environment variables;
  for (const auto& each : set) variables.set(each);
  return reins::detail::decide_budget(asked, {16}, variables).threads;
}

}  // namespace

TEST_CASE("a count of zero or less, or past int, is an error that names it") {
  CHECK_THROWS_WITH(reins::cpu_threads{0}, containing("not 0"));
  CHECK_THROWS_WITH(reins::cpu_threads{-3}, containing("not -3"));
  CHECK_THROWS_WITH(reins::cpu_threads{std::size_t{1} << 32U}, containing("not 4294967296"));
  CHECK_THROWS_AS(reins::limits{}.adopt_thread(0), reins::invalid_request);
  CHECK(reins::limits{reins::cpu_threads{std::uint8_t{1}}}.threads() == 1);
}

TEST_CASE("the budget is a ceiling under the allowance and REINS_THREADS") {
  CHECK(budget_on_16_cpus(4, {}) == 4);
  CHECK(budget_on_16_cpus(64, {}) == 16);
  CHECK(budget_on_16_cpus({}, {}) == 16);
  CHECK(budget_on_16_cpus(4, {{"REINS_THREADS", "8"}}) == 4);
  CHECK(budget_on_16_cpus({}, {{"REINS_THREADS", "99"}}) == 16);
  CHECK(budget_on_16_cpus(4, {{"REINS_THREADS", ""}}) == 4);
  for (const char* typed : {"2", " 2 ", "2\r", "\"2\"", "'2'", "+2", "02"}) {
    CHECK(budget_on_16_cpus(4, {{"REINS_THREADS", typed}}) == 2);
  }
}

TEST_CASE("an inherited OMP_NUM_THREADS is only a default") {
  CHECK(budget_on_16_cpus(4, {{"OMP_NUM_THREADS", "1"}}) == 4);
  CHECK(budget_on_16_cpus({}, {{"OMP_NUM_THREADS", "3"}}) == 3);
  CHECK(budget_on_16_cpus({}, {{"OMP_NUM_THREADS", "3,2"}}) == 3);
  CHECK(budget_on_16_cpus({}, {{"OMP_NUM_THREADS", "64"}}) == 16);
  CHECK(budget_on_16_cpus({}, {{"OMP_NUM_THREADS", "many"}}) == 16);
}

TEST_CASE("a REINS_THREADS that is no count is named, and nothing is applied") {
  for (const std::string value : {"abc", "0", "-1", "1.5", "2 threads", "99999999999"}) {
    isolated({"REINS_THREADS=" + value}, [&] {
      CHECK_THROWS_WITH((reins::limits{reins::sleep_wait{}, reins::cpu_threads{1}}),
                        containing("REINS_THREADS is \"" + value + '"'));
      CHECK_FALSE(variable("OMP_WAIT_POLICY"));
    });
  }
}

TEST_CASE("the report names what lowered the budget") {
  if (!have<gnu>()) return;
  isolated({"REINS_THREADS=1", "NSLOTS=x"}, [] {
    const reins::limits limits{reins::cpu_threads{2}};
    CHECK(line_of(limits.report(), "budget", "threads").actual == "1, lowered by REINS_THREADS");
    CHECK_THAT(line_of(limits.report(), "CPUs", "skipped").actual, containing("NSLOTS"));
    CHECK(limits.report().all_held());
  });
}

TEST_CASE("under an affinity of one CPU the budget is 1", "[pytorch#194605]") {
  isolated({}, [] {
    set_own_cpus({own_cpus().front()});
    CHECK(reins::limits{reins::cpu_threads{}}.threads() == 1);
    CHECK(reins::limits{reins::cpu_threads{8}}.threads() == 1);
  });
}

TEST_CASE("a library loaded later takes the budget from the environment") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    reins::limits limits{reins::cpu_threads{1}, reins::sleep_wait{}};
    const loaded openmp(gnu::path);
    on_new_thread([&] { CHECK(openmp.region() == 1); });
    limits.refresh();
    CHECK(line_of(limits.report(), gnu::name, "threads").reach == reins::reach::new_threads);
    CHECK(limits.report().all_held());
  });
}

TEST_CASE("a guest's refresh reaches a library loaded later, and is undone too") {
  if (!have(path_of("OPENBLAS_PTHREADS"), "OpenBLAS")) return;
  isolated({"OPENBLAS_NUM_THREADS=2"}, [] {
    auto limits = std::make_unique<reins::limits>(reins::guest{}, reins::cpu_threads{1});
    const loaded blas(path_of("OPENBLAS_PTHREADS"));
    CHECK(blas.ask("openblas_get_num_threads") == 2);
    limits->refresh();
    const std::size_t lines = limits->report().lines().size();
    CHECK(blas.ask("openblas_get_num_threads") == 1);

    blas.find<void(int)>("openblas_set_num_threads")(2);
    limits->refresh();
    CHECK(blas.ask("openblas_get_num_threads") == 1);
    CHECK(limits->report().lines().size() == lines);
    limits.reset();
    CHECK(blas.ask("openblas_get_num_threads") == 2);
  });
}

TEST_CASE("a strict refresh throws on a new shortfall, and the limits stay") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    reins::limits limits{reins::guest{}, reins::strict{}, reins::cpu_threads{1}};
    const loaded openmp(gnu::path);
    CHECK_THROWS_AS(limits.refresh(), reins::limit_not_held);
    CHECK(openmp.region() == 1);
  });
}
